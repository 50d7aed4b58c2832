"""Every row's scores with intervals, ordered by dev."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from .carried import accepted_results
from .intervals import Estimate, Pairing, Spread
from .published import Published, published
from .rows import Record, Row, declared_rows
from .snapshot import Result, Snapshot
from .splits import Split


def _with_members(run: Record) -> Iterator[Record]:
    yield run
    for member in run.get("members", {}).values():
        yield from _with_members(member)


@dataclass(frozen=True, eq=False)
class Entry:
    row: Row
    run: Record
    predictions: dict[str, list[float]]
    scores: dict[str, dict[str, Estimate]]  # of its own model: by split, then metric
    means: dict[str, dict[str, Estimate]]  # the same over its seeds, which is what pages show
    by_seed: dict[str, dict[int, list[float]]]  # by split
    seeds: dict[str, Spread]  # by split, for a row with several seeds
    published: Published | None
    accepted: dict[str, str]  # what it, or a row that it is made from, was made with

    @property
    def name(self) -> str:
        return self.row.name

    @property
    def ranked(self) -> bool:
        """A row without dev predictions stands apart, since nothing may be chosen on test."""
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
        return any(record.get("reads_other_rows") for record in _with_members(self.run))

    @property
    def outside_data(self) -> list[str]:
        records = _with_members(self.run)
        return sorted({name for record in records for name in record.get("outside_data", ())})

    @property
    def seed_columns(self) -> dict[str, float | None]:
        return {
            f"{split}_{key}": value
            for split, found in self.seeds.items()
            for key, value in {
                "seeds": len(found.seeds),
                "mean": found.mean,
                "sd": found.sd,
            }.items()
        }

    @property
    def notes(self) -> list[str]:
        run, notes = self.run, []
        if "rated_by" in run:
            where = f"{run['model']} at an endpoint, " if "endpoint" in run else ""
            notes.append(f"{where}prompted, by {run['rated_by']}")
        elif "checkpoint" in run and self.row.kind == "long":
            notes.append("a long run")
        elif "checkpoint" in run:
            reduced = "" if run["profile"] == "paper" else ", reduced"
            notes.append(f"{run['profile']} profile{reduced}")
        if run.get("family") == "constant":
            notes.append(f"the floor: always {run['rating']}")
        if self.row.kind == "imported":
            notes.append("imported")
        if "members" in run:
            notes.append(" + ".join(f"{w:.2f} × {name}" for name, w in run["weights"].items()))
        if self.reads_other_rows:
            notes.append("uses other rows' text")
        if self.outside_data:
            notes.append(f"outside data: {' and '.join(self.outside_data)}")
        for key, what in (("fitted", "weights"), ("calibration", "map")):
            if any(record.get(key) for record in _with_members(run)):
                notes.append(f"{what} fitted on dev, so dev is cross-validated")
        notes += [f"{name} was {made_with}" for name, made_with in self.accepted.items()]
        return [*notes, *filter(None, [self.row.note])]


def is_sample(snapshot: Snapshot) -> bool:
    return any(snapshot.validation.get(split, {}).get("sample") for split in ("dev", "test"))


def notices(snapshot: Snapshot) -> dict[str, object]:
    """What every page says before anything else."""
    return {"sample": is_sample(snapshot), "accepted": accepted_results(snapshot)}


def _with_sources(name: str, rows: dict[str, Row]) -> set[str]:
    return {name}.union(*(_with_sources(parent, rows) for parent in rows[name].parents))


def _entry(
    result: Result, snapshot: Snapshot, splits: dict[str, Split], accepted: dict[str, str]
) -> Entry:
    found = {split: splits[split].ordered(rows) for split, rows in result.predictions.items()}
    scores = {split: splits[split].bootstrap.scores(rows) for split, rows in found.items()}
    by_seed = {split: splits[split].by_seed(result.by_seed(split)) for split in found}
    means = {split: splits[split].bootstrap.mean_scores(runs) for split, runs in by_seed.items()}
    seeds = {s: splits[s].bootstrap.spread(runs) for s, runs in by_seed.items() if len(runs) > 1}
    comparable = result.row.kind in ("trained", "long") and not is_sample(snapshot)
    theirs = published(result.run) if comparable else None
    sources = _with_sources(result.row.name, declared_rows(snapshot.params))
    kept = {name: made_with for name, made_with in accepted.items() if name in sources}
    return Entry(result.row, result.run, found, scores, means, by_seed, seeds, theirs, kept)


def leaderboard(
    snapshot: Snapshot, splits: dict[str, Split], names: Collection[str] | None = None
) -> list[Entry]:
    results = [found for name, found in snapshot.results.items() if names is None or name in names]
    accepted = accepted_results(snapshot)
    entries = [_entry(result, snapshot, splits, accepted) for result in results]

    def rank(entry: Entry) -> tuple[bool, float, str]:
        split = "dev" if entry.ranked else "test"
        combined = entry.means[split]["combined"].value
        return not entry.ranked, math.inf if combined is None else -combined, entry.name

    return sorted(entries, key=rank)
