"""Run a system's frozen lower layers once, for every epoch, seed and loss setting to reuse."""

import shutil
from dataclasses import replace
from pathlib import Path

from .artifacts import artifacts_of, read_plan
from .core.errors import run
from .core.files import write_json
from .core.manifest import Plan
from .core.stories import read_stories
from .runs.evidence import serves
from .systems.adapted import AdaptedSystem
from .systems.store import create_system
from .workspace import paths


def has_frozen_alike(other: str, freezing: Plan) -> bool:
    """Whether another system's frozen states are the ones that this plan would give."""
    file = paths.frozen(other)
    if not file.is_file():
        return False
    return serves(freezing, "freeze", other, Plan.model_validate_json(file.read_bytes()))


def main(name: str) -> None:
    plan, freezing = read_plan(name, "train"), read_plan(name, "freeze")
    paths.frozen(name).unlink(missing_ok=True)
    for split in paths.TRAINING_SPLITS:
        shutil.rmtree(paths.states(name, split), ignore_errors=True)
    # A variant with the same frozen layers has done the work already.
    twins = [other for other in paths.other_starts(name) if has_frozen_alike(other, freezing)]
    theirs = {f"{twin} {s}": paths.states(twin, s) for twin in twins for s in paths.TRAINING_SPLITS}
    inputs = artifacts_of(Path(), name, plan)
    system = create_system(name, plan, replace(inputs, states={**inputs.states, **theirs}))
    assert isinstance(system, AdaptedSystem)
    for split in paths.TRAINING_SPLITS:
        system.freeze(split, read_stories(paths.prepared(split)))
    write_json(paths.frozen(name), freezing.as_json())


if __name__ == "__main__":
    run(main)
