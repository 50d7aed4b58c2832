"""Tables for a paper: LaTeX that fits an ACL column, and CSV with every figure."""

from collections.abc import Iterator, Sequence
from typing import Any

from markupsafe import Markup

from ..core.spreadsheets import delimited
from ..results.ablation import Ablation
from ..results.intervals import Estimate, holm
from ..results.leaderboard import Entry
from ..results.splits import Split
from .render import escape_latex, number, render

MARKS = {0.01: "**", 0.05: "*"}
TITLES = {"spearman": Markup(r"$\rho$"), "accuracy": "Acc.", "combined": "Combined"}
Tests = dict[tuple[str, str], tuple[Estimate, float]]  # by row and split, with the corrected p


def against(baseline: Entry, entries: Sequence[Entry], splits: dict[str, Split]) -> Tests:
    found = {
        (entry.name, name): entry.minus(baseline, split)
        for entry in entries
        for name, split in splits.items()
        if entry is not baseline
    }
    tested = {key: estimate.p for key, estimate in found.items() if estimate.p is not None}
    return {key: (found[key], p) for key, p in zip(tested, holm([*tested.values()]), strict=True)}


def _csv(lines: Sequence[dict[str, Any]]) -> str:
    header = list(dict.fromkeys(column for line in lines for column in line))
    return delimited([header, *([line.get(column) for column in header] for line in lines)])


def _name(name: str) -> Markup:
    return Markup(escape_latex(name).replace(r"\_", r"\_\allowbreak{}"))


def _interval(found: Estimate, signed: bool = False) -> Markup:
    if found.low is None:
        return Markup("")
    low, high = (
        escape_latex(number(x, signed).replace("0.", ".")) for x in (found.low, found.high)
    )
    return Markup(rf"{{\scriptsize [{low},\,{high}]}}")


def leaderboard_tables(
    entries: Sequence[Entry], splits: Sequence[str], baseline: Entry | None, tests: Tests
) -> dict[str, str]:
    """By suffix. One split leaves room for ρ and accuracy beside the combined score."""
    metrics = list(TITLES) if len(splits) == 1 else ["combined"]

    def found(entry: Entry, split: str, metric: str) -> Estimate:
        return entry.scores.get(split, {}).get(metric, Estimate(None))

    def cells(entry: Entry) -> Iterator[Markup]:
        yield _name(entry.name)
        for split in splits:
            for metric in metrics:
                value = found(entry, split, metric).value
                # Only among rows that can be chosen, if there are any.
                rivals = [other for other in entries if other.ranked] or entries
                values = [x for e in rivals if (x := found(e, split, metric).value) is not None]
                text = escape_latex(number(value))
                if len(values) > 1 and entry in rivals and number(value) == number(max(values)):
                    text = rf"\textbf{{{text}}}"
                if metric == "combined" and (test := tests.get((entry.name, split))):
                    mark = next((mark for level, mark in MARKS.items() if test[1] < level), "")
                    text += rf"\rlap{{$^{{{mark}}}$}}" * bool(mark)
                yield Markup(text)
            yield _interval(found(entry, split, "combined"))

    def line(entry: Entry) -> dict[str, Any]:
        columns = {"system": entry.name, "profile": entry.run.get("profile")}
        for split in splits:
            for metric in TITLES:
                columns |= found(entry, split, metric).columns(f"{split}_{metric}")
            if test := tests.get((entry.name, split)):
                columns |= test[0].columns(f"{split}_difference") | {f"{split}_p_holm": test[1]}
        columns |= {k: v for k, v in entry.seed_columns.items() if k.startswith(tuple(splits))}
        theirs = entry.published and entry.published.combined
        return columns | {"published_test_combined": theirs, "notes": "; ".join(entry.notes)}

    titles = [TITLES[m] for m in metrics[:-1]]
    titles += [Markup(rf"\multicolumn{{2}}{{c}}{{{s.title()} combined}}") for s in splits]
    notes = ["Brackets hold 95% intervals from resampling homonyms."]
    if baseline:
        notes.append(
            f"* p < 0.05 and ** p < 0.01 against {baseline.name}, by a paired bootstrap with Holm's"
            f" correction for {len(tests)} comparison{'s' * (len(tests) != 1)}."
        )
    blocks = [[[*cells(e)] for e in entries if e.ranked == ranked] for ranked in (True, False)]
    tex = render(
        "table.tex",
        header=["System", *titles],
        plain=len(metrics) - 1,
        pairs=len(splits),
        blocks=filter(None, blocks),
        notes=notes,
    )
    return {".tex": tex, ".csv": _csv(list(map(line, entries)))}


def ablation_tables(table: Ablation, splits: Sequence[str]) -> dict[str, str]:
    """By suffix. The LaTeX has room for one split: test if there is one."""
    splits = [split for split in splits if split in table.splits] or ["dev"]
    lines, rows, last = [], [], splits[-1]
    for setting in table.settings:
        line: dict[str, Any] = {"setting": setting.name, "seeds": len(setting.scores["dev"].seeds)}
        for split in (split for split in splits if split in setting.scores):
            line |= {
                f"{split}_mean": setting.scores[split].mean,
                f"{split}_sd": setting.scores[split].sd,
            }
            if split in setting.difference:
                line[f"{split}_reference"] = setting.against[split][0].mean
                line |= setting.difference[split].columns(f"{split}_difference")
        lines.append(
            line | {"published_test_combined": setting.published and setting.published.combined}
        )
        gap = setting.difference.get(last, Estimate(None))
        mean = number(line.get(f"{last}_mean"))
        rows.append(
            [
                _name(setting.name),
                line["seeds"],
                mean,
                number(gap.value, True),
                _interval(gap, True),
            ]
        )
    header = ["Setting", Markup("$n$"), last.title(), Markup(r"\multicolumn{2}{c}{Difference}")]
    note = (
        f"Means over n seeds. Differences are from {table.reference}, at the seeds that both have."
    )
    tex = render("table.tex", header=header, plain=2, pairs=1, blocks=[rows], notes=[note])
    return {".tex": tex, ".csv": _csv(lines)}
