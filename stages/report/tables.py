"""Tables for a paper: LaTeX that fits an ACL column, and CSV with every figure."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from ..core.spreadsheets import delimited
from ..stats.intervals import Estimate, Pairing, Spread, holm
from ..stats.splits import Split
from .ablation import Ablation
from .descriptions import accepted_sources, outside_data, reads_other_rows
from .leaderboard import Entry
from .render import escape_latex, number, render

MARKS = {0.01: "**", 0.05: "*"}
TITLES = {"spearman": Markup(r"$\rho$"), "accuracy": "Acc.", "combined": "Combined"}


@dataclass(frozen=True)
class AgainstBaseline:
    """A row's difference from the baseline on one split."""

    difference: Estimate
    pairing: Pairing
    p: float  # corrected for all of the table's comparisons


Tests = dict[tuple[str, str], AgainstBaseline]  # by row and split


def against(baseline: Entry, entries: Sequence[Entry], splits: dict[str, Split]) -> Tests:
    """Each row's paired test against the baseline, with Holm's correction over all of them."""
    pairs = [(e, split) for e in entries for split in splits.values() if e is not baseline]
    found = {pair: pair[0].minus(baseline, pair[1]) for pair in pairs}
    tested = {pair: estimate.p for pair, estimate in found.items() if estimate.p is not None}
    return {
        (entry.name, split.name): AgainstBaseline(
            found[entry, split], entry.pairing(baseline, split), p
        )
        for (entry, split), p in zip(tested, holm([*tested.values()]), strict=True)
    }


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


def _marked_name(entry: Entry) -> Markup:
    marks = r"\dagger" if outside_data(entry.result) else ""
    marks += r"\ddagger" if reads_other_rows(entry.result) else ""
    return _name(entry.name) + Markup(f"$^{{{marks}}}$" if marks else "")


def _with_sd(mean: str, seeds: Spread | None) -> Markup:
    """The sd goes below, since a column of a paper has no room for it beside the mean."""
    if not seeds or seeds.sd is None:
        return Markup(mean)
    sd = rf"{{\scriptsize $\pm${number(seeds.sd).removeprefix('0')}}}"
    return Markup(rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{mean}\\[-2pt]{sd}\end{{tabular}}")


def _footnotes(entries: Sequence[Entry], baseline: Entry | None, tests: Tests) -> list[str]:
    notes = ["Brackets hold 95% intervals from resampling homonyms."]
    for entry in entries:
        if seeds := next(iter(entry.seeds.values()), None):
            notes.append(f"{entry.name}: the mean ± sd of {len(seeds.seeds)} seeds.")
    if outside := {name for entry in entries for name in outside_data(entry.result)}:
        notes.append(f"† Uses outside data ({', '.join(sorted(outside))}).")
    if any(reads_other_rows(entry.result) for entry in entries):
        notes.append("‡ Uses other rows' text.")
    accepted = {name: text for e in entries for name, text in accepted_sources(e.result).items()}
    notes += [f"{name} was {made_with}." for name, made_with in accepted.items()]
    if baseline:
        by_scope: dict[str, dict[str, None]] = defaultdict(dict)
        for (name, _), test in tests.items():
            by_scope[test.pairing.scope][name] = None
        scopes = [f"{scope} for {', '.join(names)}" for scope, names in by_scope.items()]
        notes.append(
            f"* p < 0.05 and ** p < 0.01 against {baseline.name}, by a paired bootstrap with Holm's"
            f" correction for {len(tests)} comparison{'s' * (len(tests) != 1)}:"
            f" {'; '.join(scopes if len(scopes) > 1 else by_scope)}."
        )
    return notes


def _leaderboard_line(entry: Entry, splits: Sequence[str], tests: Tests) -> dict[str, Any]:
    """The columns that are named for a metric are of the row's own model."""
    columns: dict[str, Any] = {
        "system": entry.name,
        "profile": entry.manifest and entry.manifest.profile,
    }
    for split in splits:
        for metric in TITLES:
            found = entry.scores.get(split, {}).get(metric, Estimate(None))
            columns |= found.columns(f"{split}_{metric}")
        if test := tests.get((entry.name, split)):
            columns |= test.difference.columns(f"{split}_difference")
            columns[f"{split}_difference_seeds"] = test.pairing.seeds
            columns[f"{split}_p_holm"] = test.p
    columns |= {k: v for k, v in entry.seed_columns.items() if k.startswith(tuple(splits))}
    theirs = entry.published and entry.published.combined
    return columns | {"published_test_combined": theirs, "notes": "; ".join(entry.notes)}


def leaderboard_tables(
    entries: Sequence[Entry], splits: Sequence[str], baseline: Entry | None, tests: Tests
) -> dict[str, str]:
    """The leaderboard as LaTeX and as CSV, by suffix. One split leaves room for ρ and accuracy."""
    metrics = list(TITLES) if len(splits) == 1 else ["combined"]
    # Bold is only among rows that can be chosen, if there are any.
    rivals = [entry for entry in entries if entry.ranked] or entries

    def found(entry: Entry, split: str, metric: str) -> Estimate:
        return entry.means.get(split, {}).get(metric, Estimate(None))

    def score_cell(entry: Entry, split: str, metric: str) -> Markup:
        value = found(entry, split, metric).value
        values = [x for e in rivals if (x := found(e, split, metric).value) is not None]
        text = escape_latex(number(value))
        if len(values) > 1 and entry in rivals and number(value) == number(max(values)):
            text = rf"\textbf{{{text}}}"
        if metric != "combined":
            return Markup(text)
        if test := tests.get((entry.name, split)):
            mark = next((mark for level, mark in MARKS.items() if test.p < level), "")
            text += rf"\rlap{{$^{{{mark}}}$}}" if mark else ""
        return _with_sd(text, entry.seeds.get(split))

    def cells(entry: Entry) -> Iterator[Markup]:
        yield _marked_name(entry)
        for split in splits:
            yield from (score_cell(entry, split, metric) for metric in metrics)
            yield _interval(found(entry, split, "combined"))

    titles = [TITLES[m] for m in metrics[:-1]]
    titles += [Markup(rf"\multicolumn{{2}}{{c}}{{{s.title()} combined}}") for s in splits]
    blocks = [[[*cells(e)] for e in entries if e.ranked == ranked] for ranked in (True, False)]
    tex = render(
        "table.tex",
        header=["System", *titles],
        plain=len(metrics) - 1,
        pairs=len(splits),
        blocks=filter(None, blocks),
        notes=_footnotes(entries, baseline, tests),
    )
    return {".tex": tex, ".csv": _csv([_leaderboard_line(e, splits, tests) for e in entries])}


def ablation_tables(table: Ablation, splits: Sequence[str]) -> dict[str, str]:
    """An ablation as LaTeX and as CSV, by suffix. The LaTeX has one split: test if it can."""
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
                line[f"{split}_reference"] = setting.against[split].before.mean
                line |= setting.difference[split].columns(f"{split}_difference")
        line["notes"] = "; ".join(setting.accepted)
        lines.append(
            line | {"published_test_combined": setting.published and setting.published.combined}
        )
        gap = setting.difference.get(last, Estimate(None))
        mean = _with_sd(escape_latex(number(line.get(f"{last}_mean"))), setting.scores.get(last))
        rows.append(
            [
                _name(setting.name),
                line["seeds"],
                mean,
                number(gap.value, True),
                _interval(gap, True),
            ]
        )
    kept = [note for setting in table.settings for note in setting.accepted]
    header = ["Setting", Markup("$n$"), last.title(), Markup(r"\multicolumn{2}{c}{Difference}")]
    note = (
        f"Means ± sd over n seeds. Differences are from {table.reference}, at the seeds that both"
        " have. Their 95% intervals cover seeds only where both have three or more."
    )
    tex = render("table.tex", header=header, plain=2, pairs=1, blocks=[rows], notes=[note, *kept])
    return {".tex": tex, ".csv": _csv(lines)}
