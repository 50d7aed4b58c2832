"""A result is what a row or a run has under reports/. The store reads them all."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from pydantic import BaseModel, TypeAdapter

from ..core.files import digest
from ..core.manifest import Manifest
from ..core.params import Strict, parse
from ..core.submission import Predictions, parse_predictions
from ..stats.calibration import Calibration
from ..stats.ensembles import Ensemble
from ..workspace import paths
from ..workspace.pipeline import LockEntry
from ..workspace.settings import Sweep
from ..workspace.snapshot import Snapshot
from .evidence import Verification, evidence_file, parse_verifications
from .rows import RowKind, declared_rows, find_row
from .run import plan_key
from .sweeps import listed_runs

NO_SEED = -1  # of an ensemble, say. No system's seed is paired with it.
RUN_KINDS = ("trained", "long", "sweep")  # the results that have a model
OUTSIDE_KINDS = ("long", "sweep")  # those that are made outside `dvc repro`

Kind: TypeAlias = RowKind | Literal["sweep", "report"]
# Each part of a result is current or stale by itself: no dev score rests on test, say.
Part = Literal["model", "dev", "test", "analysis"]
PARTS: tuple[Part, ...] = get_args(Part)
SCORED: tuple[Part, ...] = ("dev", "test")
PUBLISHED: tuple[Part, ...] = (*SCORED, "analysis")


class RunLock(Strict):
    """lock.json: what dvc.lock would say of a run that was made outside `dvc repro`."""

    format_version: Literal[1] = 1
    parts: dict[Part, LockEntry]


class SweepRecord(BaseModel):
    """A sweep's settings.json, apart from the manifest under `run`."""

    system: str
    setting: str
    seed: int
    common: list[str]
    overrides: list[str]
    conditions: str
    input_hash: str  # of its plans and data
    chosen_epoch: int | None = None
    sha256: dict[str, str]  # of each corpus file


class Cell(BaseModel):
    """One cell of analysis.json: the similarity weights between two classes of words."""

    group: str
    definition: str
    context: str
    n: int
    mean: float
    cv: float | None


@dataclass(frozen=True, eq=False)
class Result:
    """What a row or a run of the sweep has committed. Its files are read as they are needed.

    It exists for whatever params.yaml names, and `is_made` says whether that has run.
    """

    name: str
    kind: Kind
    snapshot: Snapshot
    note: str = ""
    parents: tuple["Result", ...] = ()  # those that it is made from
    withheld: frozenset[Part] = frozenset()  # parts that it does not show, as they are stale
    other_seeds: tuple["Result", ...] = ()  # runs of the sweep that differ from it only in seed

    @property
    def label(self) -> str:
        """How a message names it."""
        return f"the sweep's {self.name}" if self.kind == "sweep" else self.name

    @property
    def key(self) -> str:
        """Its folder under data/plans."""
        return plan_key(self.name, self.kind)

    @property
    def record_file(self) -> Path:
        """The file that says what made it. Its evidence and its lock lie beside that."""
        is_swept = self.kind == "sweep"
        return paths.sweep_record(self.name) if is_swept else paths.record(self.name, "run")

    @property
    def lock_file(self) -> Path:
        """Only a result that is made outside `dvc repro` has one."""
        return self.record_file.with_name(paths.RUN_LOCK)

    def predictions_file(self, split: str) -> Path:
        """Where its predictions of a split are."""
        where = paths.sweep_predictions if self.kind == "sweep" else paths.predictions
        return where(self.name, split)

    @cached_property
    def stored(self) -> dict[str, Any]:
        """Its record as JSON, for whoever quotes it whole. Empty if it has not been made."""
        record = self.snapshot.json(self.record_file) or {}
        return record.get("run", {}) if self.kind == "sweep" else record

    @property
    def is_made(self) -> bool:
        """Whether it has a record."""
        return bool(self.stored)

    @cached_property
    def manifest(self) -> Manifest | None:
        """What made its model, if it is a run."""
        is_run = self.kind in RUN_KINDS and self.is_made
        return Manifest.of(self.stored, self.record_file) if is_run else None

    @cached_property
    def ensemble(self) -> Ensemble | None:
        """Its weights, if it is an ensemble."""
        if self.kind != "combined":
            return None
        return self.snapshot.parsed(self.record_file, Ensemble.model_validate_json)

    @cached_property
    def calibration(self) -> Calibration | None:
        """Its map, if it is a calibrated row and its parent had predictions to fit one to."""
        stored = self.stored.get("calibration") if self.kind == "calibrated" else None
        return parse(Calibration, stored, "its map", self.record_file) if stored else None

    @cached_property
    def sweep(self) -> SweepRecord | None:
        """Its place in the sweep when it was made, if it is one of the sweep's runs."""
        if self.kind != "sweep":
            return None
        return self.snapshot.parsed(self.record_file, SweepRecord.model_validate_json)

    @cached_property
    def lock(self) -> RunLock | None:
        """The hashes of what it read and wrote, unless dvc.lock has them."""
        return self.snapshot.parsed(self.lock_file, RunLock.model_validate_json)

    @property
    def uncalibrated(self) -> "Result":
        """The row that this one calibrates, or else itself."""
        return self.parents[0] if self.kind == "calibrated" and self.parents else self

    def with_sources(self) -> Iterator["Result"]:
        """Itself, and every row that it is made from."""
        yield self
        for parent in self.parents:
            yield from parent.with_sources()

    @cached_property
    def predictions(self) -> dict[str, Predictions]:
        """Its own model's, for each split that it has and does not withhold."""
        shown = [split for split in SCORED if split not in self.withheld and self.is_made]
        read = {s: self.snapshot.parsed(self.predictions_file(s), parse_predictions) for s in shown}
        return {split: found for split, found in read.items() if found}

    @property
    def seed(self) -> int:
        """That of its own model."""
        manifest = self.uncalibrated.manifest
        seed = manifest and manifest.settings.get("seed", manifest.seed)
        return seed if isinstance(seed, int) else NO_SEED

    def reseeded(self, split: str) -> dict[int, Predictions]:
        """The predictions that the `reseed` stage's models gave, by seed."""
        file = paths.seed_predictions(self.name, split)
        stored = self.snapshot.json(file) if self.kind in ("trained", "long") else None
        return {int(seed): predictions for seed, predictions in (stored or {}).items()}

    def by_seed(self, split: str) -> dict[int, Predictions]:
        """Its predictions of a split at every seed that it has, its own model's first."""
        found = {self.seed: self.predictions[split], **self.reseeded(split)}
        for other in self.other_seeds:
            if split in other.predictions:
                found.setdefault(other.seed, other.predictions[split])
        return found

    @cached_property
    def analysis(self) -> list[Cell]:
        """ZYC's similarity weights by part of speech, for a family that has them."""
        if "analysis" in self.withheld:
            return []
        file = paths.record(self.name, "analysis")
        return self.snapshot.parsed(file, TypeAdapter(list[Cell]).validate_json) or []

    @cached_property
    def pretraining(self) -> Manifest | None:
        """The manifest of DXA's first phase."""
        file = paths.record(self.name, "pretraining")
        return Manifest.of(stored, file) if (stored := self.snapshot.json(file)) else None

    @property
    def fingerprint(self) -> str:
        """Ties a verification to this very result, and to no later one."""
        dev = self.snapshot.text(self.predictions_file("dev")) or ""
        return digest([self.stored, dev.strip()])

    @cached_property
    def verifications(self) -> list[Verification]:
        """Those that carry this very result over, the latest last."""
        file = evidence_file(self.name, self.kind)
        listed = parse_verifications(self.snapshot.text(file), file)
        return [one for one in listed if one.carries_over and one.result == self.fingerprint]

    @property
    def accepted(self) -> str:
        """What it was made with, if it was kept although its rehearsal differed."""
        excuses = [found.made_with for found in self.verifications if found.accepted]
        return excuses[-1] if excuses else ""


@dataclass(frozen=True)
class Store:
    """Every result that one snapshot's params.yaml names."""

    snapshot: Snapshot
    rows: dict[str, Result]
    sweep: dict[str, Result]  # only the runs that have been made

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Store":
        """With nothing withheld: `Status.current` gives a store without what is stale."""
        declared = declared_rows(snapshot.params)
        rows: dict[str, Result] = {}

        def read(name: str, within: tuple[str, ...]) -> Result:
            """An unknown parent and a cycle are left for `check_rows` to name."""
            if name not in rows:
                row, within = declared[name], (*within, name)
                known = [p for p in row.parents if p in declared and p not in within]
                parents = tuple(read(parent, within) for parent in known)
                rows[name] = Result(name, row.kind, snapshot, row.note, parents)
            return rows[name]

        sweep = snapshot.params.get("sweep")
        listed = listed_runs(parse(Sweep, sweep, "the sweep")) if sweep else []
        swept = [Result(run.name, "sweep", snapshot) for run in listed]
        return cls(
            snapshot,
            {name: read(name, ()) for name in declared},
            {result.name: result for result in swept if result.is_made},
        )

    def row(self, name: str) -> Result:
        """The row of this name, or an error that lists the others."""
        return find_row(self.rows, name)

    @property
    def results(self) -> list[Result]:
        """The rows, and then the sweep's runs."""
        return [*self.rows.values(), *self.sweep.values()]

    @property
    def scored(self) -> dict[str, Result]:
        """The rows that have predictions."""
        return {name: result for name, result in self.rows.items() if result.predictions}

    def accepted(self) -> dict[str, str]:
        """What each result was made with, of those that were kept although a rehearsal differed."""
        return {result.label: result.accepted for result in self.results if result.accepted}


def _but_for_seed(manifest: Manifest) -> object:
    """What two current runs share if they are one system at two seeds."""
    settings = {key: value for key, value in manifest.settings.items() if key != "seed"}
    files = manifest.plan.files if manifest.plan else None
    hardware = manifest.device, manifest.precision
    return manifest.family, settings, files, manifest.data, manifest.inputs, hardware


def with_other_seeds(row: Result, sweep: Iterable[Result]) -> Result:
    """A current row, with those of the sweep's current runs that are it at another seed."""
    if "dev" in row.withheld or not row.manifest:
        return row
    own = _but_for_seed(row.manifest)
    shown = [run for run in sweep if "dev" not in run.withheld]
    same = [run for run in shown if run.manifest and _but_for_seed(run.manifest) == own]
    return replace(row, other_seeds=tuple(run for run in same if run.seed != row.seed))
