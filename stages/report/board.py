"""The leaderboard's table: rows by family, each set against the top row."""

from dataclasses import dataclass
from typing import NamedTuple

from ..stats.splits import Split
from .leaderboard import Entry
from .matchups import Matchup, against_strongest


class Group(NamedTuple):
    """A heading in the table, and whose design its rows are."""

    title: str
    whose: str = ""


FAMILIES = {
    "flan": Group("flan", "ours"),
    "causal": Group("Fine-tuned causal language models", "ours"),
    "prompted": Group("Prompted language models"),
    "rival": Group("rival", "ours"),
    "dynaord": Group("DynaOrd", "Khan"),
    "naive": Group("Untrained similarity", "ZYC"),
    "cce": Group("Cross context embeddings", "ZYC"),
    "dxa": Group("Definition cross-attention", "ZYC"),
    "ser": Group("Synonym entity recognition", "ZYC"),
    "constant": Group("The floor"),
}
KINDS = {"combined": Group("Ensembles"), "imported": Group("Imported")}
APART = Group("Test only: ranked apart, and never chosen on")


@dataclass(frozen=True)
class Line:
    """A row in the table. It has either a `title`, such as "top row", or `against_top`."""

    entry: Entry
    title: str
    against_top: Matchup | None
    against_shipped: Matchup | None  # for a user's own row, unless that is `against_top` again


def winner_of(entries: list[Entry]) -> Entry | None:
    """The best row on dev, given the leaderboard's order. None if no row has a dev score."""
    return next((entry for entry in entries if entry.dev_score is not None), None)


def against_shipped(
    entry: Entry, entries: list[Entry], splits: dict[str, Split], beside: Matchup | None
) -> Matchup | None:
    """A user's own row against the best that ships, unless `beside` is with a row that ships."""
    if entry.ships or (beside and beside.other.ships):
        return None
    return against_strongest(entry, [other for other in entries if other.ships], splits)


def _group_of(entry: Entry) -> Group:
    if not entry.ranked:
        return APART
    kind = entry.result.uncalibrated.kind
    family = entry.manifest.family if entry.manifest else kind
    return KINDS.get(kind) or FAMILIES.get(family, Group(family, "this workspace's"))


def _line_of(entry: Entry, entries: list[Entry], splits: dict[str, Split]) -> Line:
    winner, title = winner_of(entries), ""
    winning = [other for other in entries if winner and other.system == winner.system]
    top = against_strongest(entry, winning if entry.is_calibrated else entries, splits)
    if entry is winner:
        title, top = "top row", None
    elif top and top.other is entry:
        title, top = "top row, calibrated" if entry.is_calibrated else "top uncalibrated", None
    return Line(entry, title, top, against_shipped(entry, entries, splits, top))


def board_of(entries: list[Entry], splits: dict[str, Split]) -> dict[Group, list[Line]]:
    """The table's lines under their headings. Like `entries`, it starts with the winner."""
    groups: dict[Group, list[Line]] = {}
    for entry in entries:
        groups.setdefault(_group_of(entry), []).append(_line_of(entry, entries, splits))
    return groups
