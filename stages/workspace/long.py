"""Long runs: systems that are outside DVC's graph, except while `ambistory long` makes one."""

import json
from collections.abc import Collection
from pathlib import Path

from . import paths
from .graph import Pipeline
from .plans import current_plans
from .settings import editing_params, read_params


def make_ordinary(root: Path, name: str) -> None:
    plan = json.loads(current_plans(root)[paths.plan(name, "train").as_posix()])
    with editing_params(root) as params:
        if plan["settings"].get("first_phase"):
            params["primed"].append(name)
        params["families"].setdefault(plan["family"], []).append(name)
        params["systems"][name] = params["long"].pop(name)


def inputs_of(pipeline: Pipeline, stages: Collection[str]) -> dict[str, str | None]:
    """What the lock would hold of these stages. Scoring is left out, as the report does its own."""
    costly = [name for name in stages if not name.startswith("score_")]
    return {path.as_posix(): pipeline.known_hash(path) for path in pipeline.outside_inputs(costly)}


def finished_runs(root: Path) -> dict[str, dict[str, str]]:
    """The inputs of each long run that has results."""
    files = {
        name: root / paths.record(name, "inputs") for name in read_params(root).get("long", {})
    }
    return {name: json.loads(file.read_bytes()) for name, file in files.items() if file.is_file()}


def changed_inputs(pipeline: Pipeline, inputs: dict[str, str]) -> list[Path]:
    return [Path(p) for p, was in inputs.items() if pipeline.known_hash(Path(p)) not in (None, was)]


def stale_makers(pipeline: Pipeline, inputs: dict[str, str]) -> list[str]:
    """The stale stages that these inputs follow from."""
    made = filter(None, (pipeline.outputs.get(pipeline.root / path) for path in inputs))
    return list(filter(pipeline.is_stale, pipeline.with_ancestors(*(maker for maker, _ in made))))


def out_of_date(pipeline: Pipeline) -> list[str]:
    """By the rule for a stage: an input has changed, or follows from a stale stage."""
    return [
        name
        for name, inputs in finished_runs(pipeline.root).items()
        if changed_inputs(pipeline, inputs) or stale_makers(pipeline, inputs)
    ]
