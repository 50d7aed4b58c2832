"""A workspace's rows as models, refused unless they are what its settings and data would make."""

from pathlib import Path
from typing import Any

from ..artifacts import artifacts_of
from ..core.errors import UserError, first_few
from ..core.manifest import MANIFEST, read_manifest
from ..runs.reasons import Cause
from ..runs.results import RUN_KINDS, Part, Result
from ..runs.status import Status
from ..stats.calibration import Calibration
from ..stats.ensembles import Ensemble
from ..systems.base import System
from ..workspace import paths
from ..workspace.settings import read_settings
from .families import store_of
from .model import Component, Model

RUNTIME = ("device", "precision")
# A model may be used on other hardware than it was trained on, and needs none of its other seeds.
HARMLESS = (*RUNTIME, "profile", "seeds")


class RowModels:
    """Gives the model of any row of one workspace that can rate."""

    def __init__(self, status: Status) -> None:
        self.status, self.root = status, status.root

    def model(self, name: str, **runtime: str) -> Model:
        """Loaded on the `device` and at the `precision` that are given, or that params.yaml has."""
        store = store_of(self.root)

        def open_system(folder: Path) -> System[Any]:
            plan = self.status.plans.training(folder.name)
            asked = {key: value for key, value in plan.settings.items() if key in RUNTIME}
            artifacts = artifacts_of(self.root, folder.name, plan)
            return store.load_system(folder, artifacts, **asked | runtime)

        return Model(self.component(name), open_system)

    def component(self, name: str) -> Component:
        """A row with all that it is made from, each checked."""
        row = self.status.store.row(name)
        if row.kind == "imported":
            raise UserError(f"{name} is imported predictions: it has no model to rate with")
        _ = self.status.plans  # planning refuses rows that cannot be made, such as a cycle
        if row.kind in RUN_KINDS:
            return self._trained(row)
        return self._derived(row, [self.component(parent.name) for parent in row.parents])

    def _objections(self, row: Result, part: Part) -> str:
        """In words. Code and libraries are none, since the probes judge those at loading."""
        reasons = [
            reason
            for reason in self.status(row, part)
            if reason.cause in (Cause.INPUT, Cause.OUTPUT) and reason.setting not in HARMLESS
        ]
        return first_few(list(dict.fromkeys(reason.text for reason in reasons)), "; ")

    def _trained(self, row: Result) -> Component:
        folder, is_long = paths.model(row.name), row.kind == "long"
        mend = (
            f"ambistory long {row.name} --model" if is_long else f"dvc repro score_dev@{row.name}"
        )
        advice = f"Run `{mend}`, which takes the right one from DVC's cache if it is there."
        is_recorded = not is_long or (row.lock and "model" in row.lock.parts)
        if not (is_recorded and (self.root / folder / MANIFEST).is_file()):
            pull = "" if is_long else " If you share a remote, `dvc pull` fetches it."
            raise UserError(f"{row.name} has no trained model in {folder}. {advice}{pull}")
        if objections := self._objections(row, "model"):
            raise UserError(f"the model in {folder} is stale: {objections}. {advice}")
        return Component(row.name, read_manifest(self.root / folder), self.root / folder)

    def _derived(self, row: Result, parents: list[Component]) -> Component:
        members = [parent.name for parent in parents]
        record: Calibration | Ensemble | None
        if row.kind == "calibrated":
            record, what, stage = row.calibration, "map", f"calibrate_dev@{members[0]}"
        elif (weights := read_settings(self.root).combined[row.name].weights) == "fit":
            record = row.ensemble if row.ensemble and row.ensemble.fitted else None
            what, stage = "weights", f"combine_dev@{row.name}"
        else:
            return Component(row.name, Ensemble.stated(weights, members), None, parents)
        if not record or self._objections(row, "dev"):
            raise UserError(
                f"{row.name} has no {what} fitted to {', '.join(members)} as trained now:"
                f" run `dvc repro {stage}`"
            )
        return Component(row.name, record, None, parents)
