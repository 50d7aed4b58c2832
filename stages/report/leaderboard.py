"""Every row's scores with intervals, ordered by dev."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.manifest import Manifest
from ..runs.results import Result, Store
from ..stats.intervals import Estimate, Pairing, Spread
from ..stats.scoring import Comparison, compare_runs
from ..stats.splits import Split
from . import descriptions
from .published import Published, published_for

if TYPE_CHECKING:
    from ..runs.status import Status  # with DVC, which is slow to import


@dataclass(frozen=True, eq=False)
class Entry:
    """A row with its scores, as the pages and tables show it."""

    result: Result
    predictions: dict[str, list[float]]
    scores: dict[str, dict[str, Estimate]]  # of its own model: by split, then metric
    means: dict[str, dict[str, Estimate]]  # the same over its seeds, which is what pages show
    by_seed: dict[str, dict[int, list[float]]]  # by split
    seeds: dict[str, Spread]  # by split, for a row with several seeds
    published: Published | None

    @property
    def name(self) -> str:
        """The row's name in params.yaml."""
        return self.result.name

    @property
    def manifest(self) -> Manifest | None:
        """What made its model, or the model that it calibrates."""
        return self.result.uncalibrated.manifest

    @property
    def system(self) -> str:
        """The name that a row shares with its calibrated row."""
        return self.result.uncalibrated.name

    @property
    def is_calibrated(self) -> bool:
        """Whether its ratings, or any of its members', have been through a calibration."""
        return descriptions.is_calibrated(self.result)

    @property
    def ships(self) -> bool:
        """Whether it comes with ambistory, and so is not the user's own."""
        return descriptions.ships(self.result)

    @property
    def notes(self) -> list[str]:
        """What a reader must know beside its scores, as short phrases."""
        return descriptions.row_notes(self.result)

    def combined(self, split: str) -> Estimate:
        """Its combined score over its seeds. The value is None if it has none on this split."""
        return self.means[split]["combined"] if split in self.means else Estimate(None)

    @property
    def dev_score(self) -> float | None:
        """What it is ranked by. None if it has no dev predictions, or if they are constant."""
        return self.combined("dev").value

    @property
    def ranked(self) -> bool:
        """Whether it has dev predictions. If not it stands apart: nothing is chosen on test."""
        return "dev" in self.scores

    def minus(self, other: "Entry", split: Split) -> Estimate:
        """This row's combined score less another's, paired. No value unless both have the split."""
        if not all(split.name in entry.by_seed for entry in (self, other)):
            return Estimate(None)
        return split.bootstrap.difference_over_seeds(
            other.by_seed[split.name], self.by_seed[split.name]
        )

    def pairing(self, other: "Entry", split: Split) -> Pairing:
        """The seeds behind `minus`, for a split that both have."""
        return split.bootstrap.pairing(other.by_seed[split.name], self.by_seed[split.name])

    @property
    def seed_columns(self) -> dict[str, float | None]:
        """For a table: the number of seeds, and their mean and sd, on each split."""
        columns: dict[str, float | None] = {}
        for split, found in self.seeds.items():
            columns[f"{split}_seeds"] = len(found.seeds)
            columns |= {f"{split}_mean": found.mean, f"{split}_sd": found.sd}
        return columns


def notices(store: Store) -> dict[str, object]:
    """What every page says before anything else, for its template."""
    return {"sample": store.snapshot.is_sample, "accepted": store.accepted()}


def scored_entry(
    result: Result, by_seed: dict[str, dict[int, list[float]]], splits: dict[str, Split]
) -> Entry:
    """Score a row's ratings, which are by split and then by seed, in each split's order."""
    own = {split: runs[result.seed] for split, runs in by_seed.items()}
    scores = {split: splits[split].bootstrap.scores(rows) for split, rows in own.items()}
    means = {split: splits[split].bootstrap.mean_scores(runs) for split, runs in by_seed.items()}
    seeds = {s: splits[s].bootstrap.spread(runs) for s, runs in by_seed.items() if len(runs) > 1}
    return Entry(result, own, scores, means, by_seed, seeds, published_for(result))


def _entry(result: Result, splits: dict[str, Split]) -> Entry:
    by_seed = {split: splits[split].by_seed(result.by_seed(split)) for split in result.predictions}
    return scored_entry(result, by_seed, splits)


def leaderboard(
    store: Store, splits: dict[str, Split], names: Collection[str] | None = None
) -> list[Entry]:
    """The rows that have predictions, or those of them that are named, the best on dev first."""
    chosen = [row for name, row in store.scored.items() if names is None or name in names]

    def rank(entry: Entry) -> tuple[bool, float, str]:
        combined = entry.combined("dev" if entry.ranked else "test").value
        return not entry.ranked, math.inf if combined is None else -combined, entry.name

    return sorted((_entry(row, splits) for row in chosen), key=rank)


def compare_rows(status: "Status", a: str, b: str, split_name: str) -> Comparison:
    """Row `b` minus row `a`, with the interval that every page and export gives them."""
    rows = [status.require_current(name, split_name) for name in (a, b)]
    split = Split(split_name, status.root)
    first, second = (split.by_seed(row.by_seed(split_name)) for row in rows)
    return compare_runs(split.bootstrap, first, second)
