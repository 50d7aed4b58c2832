"""Run a system's frozen lower layers once, for every epoch, seed and loss setting to reuse."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from .artifacts import artifacts_of
from .core.errors import run
from .core.files import write_json
from .core.stories import read_stories
from .systems.adapted import AdaptedSystem
from .systems.store import create_system
from .workspace import paths
from .workspace.plans import Plan, read_plan, serves


def has_frozen_alike(other: str, freezing: Plan) -> bool:
    file = paths.frozen(other)
    return file.is_file() and serves(freezing, "freeze", other, json.loads(file.read_bytes()))


def main(name: str) -> None:
    plan, freezing = read_plan(name, "train"), read_plan(name, "freeze")
    paths.frozen(name).unlink(missing_ok=True)
    for split in paths.SPLITS:
        shutil.rmtree(paths.states(name, split), ignore_errors=True)
    # A variant with the same frozen layers has done the work already.
    twins = [other for other in paths.other_starts(name) if has_frozen_alike(other, freezing)]
    theirs = {f"{twin} {s}": paths.states(twin, s) for twin in twins for s in paths.SPLITS}
    inputs = artifacts_of(Path(), name, plan)
    system = create_system(name, plan, replace(inputs, states={**inputs.states, **theirs}))
    assert isinstance(system, AdaptedSystem)
    for split in paths.SPLITS:
        system.freeze(split, read_stories(paths.prepared(split)))
    write_json(paths.frozen(name), freezing)


if __name__ == "__main__":
    run(main)
