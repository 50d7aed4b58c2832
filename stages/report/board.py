"""The leaderboard as the report tells it: the best row, its lead, and the others by family."""

from dataclasses import dataclass

from ..stats.intervals import Estimate
from ..stats.splits import Split
from .leaderboard import Entry

# A group's title, and whose design it is.
FAMILIES = {
    "flan": ("flan", "ours"),
    "prompted": ("Prompted language models", ""),
    "rival": ("rival", "ours"),
    "dynaord": ("DynaOrd", "Khan"),
    "naive": ("Untrained similarity", "ZYC"),
    "cce": ("Cross context embeddings", "ZYC"),
    "dxa": ("Definition cross-attention", "ZYC"),
    "ser": ("Synonym entity recognition", "ZYC"),
    "constant": ("The floor", ""),
}
KINDS = {"combined": ("Ensembles", ""), "imported": ("Imported", "")}
APART = ("Test only: ranked apart, and never chosen on", "")


@dataclass(frozen=True)
class Line:
    """A row on the board, with its calibrated row folded beneath it."""

    entry: Entry
    behind: Estimate  # this less the best, on dev
    calibrated: list["Line"]


@dataclass(frozen=True)
class Board:
    """The leaderboard's headline, and its lines in groups by family."""

    best: Entry | None
    runner_up: Entry | None  # the best that is not the same system again
    lead: dict[str, Estimate]  # by split
    groups: dict[tuple[str, str], list[Line]]
    unfolded: list[Entry]  # those that have a line of their own


def board_of(entries: list[Entry], splits: dict[str, Split]) -> Board:
    """The board for entries that are in the leaderboard's order."""
    names = {entry.name for entry in entries}

    def system_of(entry: Entry) -> str:
        folded = entry.result.kind == "calibrated" and entry.result.uncalibrated.name in names
        return entry.result.uncalibrated.name if folded else entry.name

    def group_of(entry: Entry) -> tuple[str, str]:
        family = entry.manifest.family if entry.manifest else entry.result.kind
        known = KINDS.get(entry.result.kind) or FAMILIES.get(family, (family, "this workspace's"))
        return known if entry.ranked else APART

    scored = [e for e in entries if e.ranked and e.means["dev"]["combined"].value is not None]
    best = scored[0] if scored else None
    runner_up = next((e for e in scored if system_of(e) != system_of(scored[0])), None)
    lead = {s: best.minus(runner_up, split) for s, split in splits.items() if best and runner_up}

    def line_of(entry: Entry) -> Line:
        behind = entry.minus(best, splits["dev"]) if best else Estimate(None)
        folded = [
            other for other in entries if other is not entry and system_of(other) == entry.name
        ]
        return Line(entry, behind, list(map(line_of, folded)))

    unfolded = [entry for entry in entries if system_of(entry) == entry.name]
    groups: dict[tuple[str, str], list[Line]] = {}
    for entry in unfolded:
        groups.setdefault(group_of(entry), []).append(line_of(entry))
    return Board(best, runner_up, lead, groups, unfolded)
