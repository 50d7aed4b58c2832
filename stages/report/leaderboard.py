"""Every row's scores with intervals, ordered by dev."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.manifest import Manifest
from ..runs.results import Result, Store
from ..stats.intervals import Estimate, Pairing, Spread
from ..stats.scoring import Comparison, compare_runs
from ..stats.splits import Split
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
        """The row's."""
        return self.result.name

    @property
    def manifest(self) -> Manifest | None:
        """What made its model, or the model that it calibrates."""
        return self.result.uncalibrated.manifest

    @property
    def _manifests(self) -> list[Manifest]:
        return [source.manifest for source in self.result.with_sources() if source.manifest]

    @property
    def accepted(self) -> dict[str, str]:
        """What it or any row behind it was made with, if kept although a rehearsal differed."""
        sources = self.result.with_sources()
        return {source.name: source.accepted for source in sources if source.accepted}

    @property
    def ranked(self) -> bool:
        """Whether it has dev predictions. If not it stands apart: nothing is chosen on test."""
        return "dev" in self.scores

    def minus(self, other: "Entry", split: Split) -> Estimate:
        """The paired difference in the combined score."""
        if not all(split.name in entry.by_seed for entry in (self, other)):
            return Estimate(None)
        return split.bootstrap.difference_over_seeds(
            other.by_seed[split.name], self.by_seed[split.name]
        )

    def pairing(self, other: "Entry", split: Split) -> Pairing:
        """The seeds behind `minus`, for a split that both have."""
        return split.bootstrap.pairing(other.by_seed[split.name], self.by_seed[split.name])

    @property
    def reads_other_rows(self) -> bool:
        """Whether any model behind it reads the text of a story's other senses."""
        return any(manifest.reads_other_rows for manifest in self._manifests)

    @property
    def outside_data(self) -> list[str]:
        """What the models behind it were trained on, other than the corpus."""
        return sorted({name for manifest in self._manifests for name in manifest.outside_data})

    @property
    def seed_columns(self) -> dict[str, float | None]:
        """For a table: the number of seeds, and their mean and sd, on each split."""
        columns: dict[str, float | None] = {}
        for split, found in self.seeds.items():
            columns[f"{split}_seeds"] = len(found.seeds)
            columns |= {f"{split}_mean": found.mean, f"{split}_sd": found.sd}
        return columns

    def _model_notes(self, manifest: Manifest) -> Iterator[str]:
        if manifest.rated_by:
            where = f"{manifest.model} at an endpoint, " if manifest.endpoint else ""
            yield f"{where}prompted, by {manifest.rated_by}"
        elif manifest.checkpoint and self.result.uncalibrated.kind == "long":
            yield "a long run"
        elif manifest.checkpoint:
            yield f"{manifest.profile} profile{'' if manifest.profile == 'paper' else ', reduced'}"
        if manifest.family == "constant":
            yield f"the floor: always {manifest.rating}"

    @property
    def notes(self) -> list[str]:
        """What a reader must know beside its scores."""
        result, sources = self.result, list(self.result.with_sources())
        notes = list(self._model_notes(self.manifest)) if self.manifest else []
        if result.kind == "imported":
            notes.append("imported")
        if ensemble := result.uncalibrated.ensemble:
            notes.append(" + ".join(f"{w:.2f} × {name}" for name, w in ensemble.weights.items()))
        if self.reads_other_rows:
            notes.append("uses other rows' text")
        if self.outside_data:
            notes.append(f"outside data: {' and '.join(self.outside_data)}")
        if any(source.ensemble and source.ensemble.fitted for source in sources):
            notes.append("weights fitted on dev, so dev is cross-validated")
        if any(source.calibration for source in sources):
            notes.append("map fitted on dev, so dev is cross-validated")
        notes += [f"{name} was {made_with}" for name, made_with in self.accepted.items()]
        return [*notes, result.note] if result.note else notes


def notices(store: Store) -> dict[str, object]:
    """What every page says before anything else, for its template."""
    return {"sample": store.snapshot.is_sample, "accepted": store.accepted()}


def _entry(result: Result, splits: dict[str, Split]) -> Entry:
    found = {split: splits[split].ordered(rows) for split, rows in result.predictions.items()}
    scores = {split: splits[split].bootstrap.scores(rows) for split, rows in found.items()}
    by_seed = {split: splits[split].by_seed(result.by_seed(split)) for split in found}
    means = {split: splits[split].bootstrap.mean_scores(runs) for split, runs in by_seed.items()}
    seeds = {s: splits[s].bootstrap.spread(runs) for s, runs in by_seed.items() if len(runs) > 1}
    return Entry(result, found, scores, means, by_seed, seeds, published_for(result))


def leaderboard(
    store: Store, splits: dict[str, Split], names: Collection[str] | None = None
) -> list[Entry]:
    """The rows that have predictions, or those of them that are named, the best on dev first."""
    chosen = [row for name, row in store.scored.items() if names is None or name in names]

    def rank(entry: Entry) -> tuple[bool, float, str]:
        split = "dev" if entry.ranked else "test"
        combined = entry.means[split]["combined"].value
        return not entry.ranked, math.inf if combined is None else -combined, entry.name

    return sorted((_entry(row, splits) for row in chosen), key=rank)


def compare_rows(status: "Status", a: str, b: str, split_name: str) -> Comparison:
    """Row `b` minus row `a`, with the interval that every page and export gives them."""
    rows = [status.require_current(name, split_name) for name in (a, b)]
    split = Split(split_name, status.root)
    first, second = (split.by_seed(row.by_seed(split_name)) for row in rows)
    return compare_runs(split.bootstrap, first, second)
