"""The answer to a pull request: its opening sentence, and its page, comment and JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ..core.errors import first_few
from ..core.files import digest
from ..runs.remedies import StaleResult, by_reasons
from ..runs.results import Store
from ..stats.splits import Split
from .changes import NEW, UNTOUCHED, Change, changed_scores
from .leaderboard import notices
from .parameters import changed_parameters, parameter_diff
from .render import in_a_list, number, render

NAMED = 3  # rows in one clause of the opening sentence
# What the opening sentence says of a verdict: for one row, and for several.
PHRASES = {
    "better": ("got better", "got better"),
    "worse": ("got worse", "got worse"),
    "within noise": ("moved within noise", "moved within noise"),
    "unchanged": ("is unchanged", "are unchanged"),
    "removed": ("was removed", "were removed"),
    "no verdict": ("has no verdict", "have no verdict"),
}
NEW_PHRASES = {
    "better": ("is better", "are better"),
    "within noise": ("is within noise", "are within noise"),
    "worse": ("is worse", "are worse"),
    "no verdict": PHRASES["no verdict"],
}


@dataclass(frozen=True)
class Staleness:
    """What is stale at the head of a comparison. The fields are keys of `--json`."""

    stale: list[str] = field(default_factory=list)  # through this change
    already_stale: list[str] = field(default_factory=list)
    stale_long_runs: list[str] = field(default_factory=list)
    # An experiment on dev leaves test stale, but not its dev score.
    stale_on_dev: list[str] = field(default_factory=list)
    why_stale: list[StaleResult] = field(default_factory=list)


@dataclass(frozen=True)
class Carried:
    """Results that `verify` carried over on the same evidence. See `Verification`."""

    names: list[str]
    commit: str
    upgrades: list[str]
    agreed: list[str]
    difference: str
    accepted: str


def newly_carried(base: Store, head: Store) -> list[Carried]:
    """What `verify` has carried over since the base, with the accepted results first."""
    earlier = {result.key: result.verifications for result in base.results}
    groups: dict[str, Carried] = {}
    for result in head.results:
        for new in result.verifications[-1:]:
            if new not in earlier.get(result.key, ()):
                evidence = new.commit, new.upgrades, new.agreed, new.difference, new.accepted
                group = groups.setdefault(digest(evidence), Carried([], *evidence))
                group.names.append(result.label)
    return sorted(groups.values(), key=lambda group: not group.accepted)


def _a_few(names: list[str]) -> str:
    return in_a_list(names) if len(names) <= NAMED else first_few(names, most=NAMED)


def _clauses(changes: dict[str, Change], phrases: dict[str, tuple[str, str]]) -> str:
    """A clause for each verdict, which names the rows that have it."""

    def named(name: str, change: Change) -> str:
        if change.difference.low is None:
            return name
        unlike = f", {change.unlike}" if change.unlike else ""
        return f"{name} ({number(change.difference.value, True)} {change.scope}{unlike})"

    clauses = []
    for verdict, (one, several) in phrases.items():
        if names := [named(n, c) for n, c in changes.items() if c.verdict.startswith(verdict)]:
            clauses.append(f"{_a_few(names)} {several if names[1:] else one}")
    return "; ".join(clauses)


def _about_new_rows(changes: Sequence[Change], base: str) -> list[str]:
    new = [change for change in changes if change.verdict == NEW]
    compared = {change.name: change.against[0] for change in new if change.against}
    sentences = []
    if compared:
        rows, best = "rows" if len(compared) > 1 else "row", next(iter(compared.values())).name
        sentences.append(
            f"New {rows} on dev, against {best}, the top row of {base}:"
            f" {_clauses(compared, NEW_PHRASES)}."
        )
    if others := [change.name for change in new if not change.against]:
        verb = "are" if others[1:] else "is"
        sentences.append(f"{_a_few(others)} {verb} new, with nothing to compare on dev.")
    return sentences


def _about_carried(carried: Sequence[Carried]) -> list[str]:
    if not (count := sum(len(group.names) for group in carried)):
        return []
    accepted = sum(len(group.names) for group in carried if group.accepted)
    excused = f", {accepted} without a rehearsal that agreed" if accepted else ""
    return [f"{count} {'result was' if count == 1 else 'results were'} carried over{excused}."]


class Comparison:
    """All that differs between a base revision and a head. Verdicts need `dev`'s labels."""

    def __init__(self, base: Store, head: Store, dev: Split | None, staleness: Staleness) -> None:
        self.base, self.head, self.staleness = base, head, staleness
        self.has_base = bool(base.scored)
        self.changes = changed_scores(base, head, dev)
        self.carried = newly_carried(base, head)
        params = base.snapshot.params, head.snapshot.params
        self.parameters = changed_parameters(*params) if self.has_base else []

    @property
    def sentences(self) -> list[str]:
        """The opening words: the verdicts on new rows, then on the others, then on the evidence."""
        scores = _about_new_rows(self.changes, self.base.snapshot.label)
        if clauses := _clauses({change.name: change for change in self.changes}, PHRASES):
            scores.append(f"On dev, {clauses}.")
        if not self.has_base:
            scores = ["There are no base results to compare with."]
        return (scores or ["No system was rerun."]) + _about_carried(self.carried)

    def _common_values(self) -> dict[str, Any]:
        base, head = self.base.snapshot, self.head.snapshot
        return {
            "base": base.label,
            "head": head.label,
            "base_commit": base.commit,
            "head_commit": head.commit,
            "has_base": self.has_base,
            **notices(self.head),
            "parameters": self.parameters,
            **asdict(self.staleness),
            "carried_over": list(map(asdict, self.carried)),
        }

    def page(self, template: str) -> str:
        """The text of `changes.html`, or of `changes.md`, which is the comment."""
        changes = self.changes if self.has_base else []
        shown = {
            "sentences": self.sentences,
            "new": [change for change in changes if change.verdict == NEW],
            "changes": [change for change in changes if change.verdict not in (NEW, UNTOUCHED)],
            "untouched": [change.name for change in changes if change.verdict == UNTOUCHED],
            "why_stale": by_reasons(self.staleness.why_stale),
            "diff": parameter_diff(self.parameters),
        }
        return render(template, **self._common_values() | shown)

    def as_json(self) -> dict[str, Any]:
        """What `ambistory changes --json` prints."""
        changes = [asdict(change) for change in self.changes]
        return self._common_values() | {"changes": changes, "markdown": self.page("changes.md")}
