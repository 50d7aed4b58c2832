"""Setting one row against another like for like: both calibrated, or neither.

Calibration alone can raise a score by more than two systems differ, so a lead over an uncalibrated
row says little.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.metrics import score
from ..stats import calibration
from ..stats.intervals import Estimate, Pairing
from ..stats.splits import Split
from .leaderboard import Entry, scored_entry


@dataclass(frozen=True)
class Matchup:
    """A row's paired differences from another, on each split that both have, dev first."""

    other: Entry
    calibrated_here: bool  # `other` has no calibrated row, so it was calibrated just for this
    differences: dict[str, Estimate]  # the row minus `other`
    pairings: dict[str, Pairing]


def _calibrated_ratings(entry: Entry, dev: Split) -> dict[str, list[float]]:
    """Those that the row would have if it were listed under `calibrated`."""
    on_dev = entry.predictions["dev"]
    ratings = {"dev": calibration.cross_validated(on_dev, dev.labels, dev.homonyms)}
    if on_test := entry.predictions.get("test"):
        ratings["test"] = calibration.apply(calibration.fit(on_dev, dev.labels), on_test)
    return ratings


def _strongest_calibrated_here(others: Sequence[Entry], splits: dict[str, Split]) -> list[Entry]:
    """The best on dev, once calibrated, of the rows that have no calibrated row. One or none."""
    dev, done = splits["dev"], {other.system for other in others if other.is_calibrated}
    ratings = {o: _calibrated_ratings(o, dev) for o in others if o.system not in done}
    if not ratings:
        return []
    best = max(ratings, key=lambda other: score(ratings[other]["dev"], dev.labels)["combined"] or 0)
    by_seed = {split: {best.result.seed: rows} for split, rows in ratings[best].items()}
    return [scored_entry(best.result, by_seed, splits)]


def against_strongest(
    entry: Entry, others: Sequence[Entry], splits: dict[str, Split]
) -> Matchup | None:
    """A row against whichever of `others` is best on dev, when calibrated or not as the row is."""
    others = [other for other in others if other.dev_score is not None]
    alike = [other for other in others if other.is_calibrated == entry.is_calibrated]
    made = _strongest_calibrated_here(others, splits) if entry.is_calibrated else []
    if not (alike or made):
        return None
    other = max(alike + made, key=lambda candidate: candidate.dev_score or 0)
    shared = [s for name, s in splits.items() if name in entry.means and name in other.means]
    if not shared:
        return None
    return Matchup(
        other,
        other in made,
        {split.name: entry.minus(other, split) for split in shared},
        {split.name: entry.pairing(other, split) for split in shared},
    )
