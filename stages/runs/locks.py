"""Which of DVC's stages make each part of a row, and the lock of a run that is made elsewhere."""

from collections.abc import Mapping
from pathlib import Path

from ..core.params import Params
from ..workspace import paths
from ..workspace.pipeline import LockEntry, Pipeline, dvc_hash
from .plans import Plans
from .results import Part, RunLock
from .rows import calibrated_name, declared_rows
from .run import Run


class RowStages:
    """Divides a pipeline's stages among the rows that they make."""

    def __init__(self, pipeline: Pipeline, params: Params) -> None:
        self.pipeline, self._members = pipeline, params.get("members", {})
        rows = declared_rows(params)
        owners = {stage: self._named_in(stage) for stage in pipeline.order}
        self.owners = {stage: row for stage, row in owners.items() if row in rows}
        self.shared = [stage for stage in pipeline.order if stage not in self.owners]

    def _named_in(self, stage: str) -> str:
        group, _, item = stage.partition("@")
        if group.startswith("calibrate_"):
            return calibrated_name(item)
        if group.startswith("gather_"):
            return str(self._members[item]["of"])
        return "" if group == "extra" else item

    def _behind(self, row: str, stages: list[str]) -> list[str]:
        ancestors = self.pipeline.with_ancestors(*stages)
        return [stage for stage in ancestors if self.owners.get(stage) == row]

    def of(self, row: str, part: Part) -> list[str]:
        """A row's own stages behind one of its parts, in order."""
        if part == "analysis":
            scoring = self.of(row, "test")
            own = [stage for stage, owner in self.owners.items() if owner == row]
            return self._behind(row, [stage for stage in own if stage not in scoring])
        made = paths.model(row) if part == "model" else paths.predictions(row, part)
        return self._behind(row, self.pipeline.makers_of(made))


def _inputs(pipeline: Pipeline, stages: list[str], run: Run, plans: Plans) -> dict[str, str | None]:
    """Scoring is left out, since the pages do their own."""
    costly = [stage for stage in stages if not stage.startswith("score_")]
    inputs: dict[str, str | None] = {}
    for path in pipeline.outside_inputs(costly):
        if path.parent == paths.PLANS / run.system:
            plan = paths.plan(run.key, path.stem).as_posix()
            inputs[plan] = dvc_hash(plans.texts[plan].encode())
        else:
            inputs[path.as_posix()] = pipeline.hash_of(path)
    return with_own_data(inputs, pipeline, run, plans) if inputs else {}


def with_own_data(
    inputs: dict[str, str | None], pipeline: Pipeline, run: Run, plans: Plans
) -> dict[str, str | None]:
    """For a run whose overrides change the data, a plan of that data stands for the prepared."""
    if not run.own_data:
        return inputs
    test, plan = paths.prepared("test").as_posix(), paths.plan(run.key, "data").as_posix()
    kept = {
        path: was for path, was in inputs.items() if path == test or not pipeline.makers_of(path)
    }
    return kept | {plan: dvc_hash(plans.texts[plan].encode())}


def lock_of(
    stages: RowStages, run: Run, plans: Plans, files: Mapping[Part, Mapping[Path, bytes]]
) -> RunLock:
    """The lock of a run that an experiment has just made as the row `run.system`.

    `plans` are the workspace's, from outside the experiment. `files` go to reports/, by part.
    """
    pipeline, parts = stages.pipeline, {}
    for part, contents in files.items():
        outputs: dict[str, str | None] = {
            file.as_posix(): dvc_hash(content) for file, content in contents.items()
        }
        if part == "model":
            outputs[paths.model(run.name).as_posix()] = pipeline.hash_of(paths.model(run.name))
        inputs = _inputs(pipeline, stages.of(run.system, part), run, plans)
        parts[part] = LockEntry(inputs=inputs, outputs=outputs)
    return RunLock(parts=parts)
