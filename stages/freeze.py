"""Run a system's frozen lower layers once, for every epoch, seed and loss setting to reuse."""

from pathlib import Path

from .core.errors import run
from .core.stories import read_stories
from .systems.adapted import AdaptedSystem
from .systems.store import create_system
from .workspace import paths
from .workspace.plans import given, read_plan


def main(name: str) -> None:
    plan = read_plan(name, "train")
    system = create_system(name, plan, given(Path(), name, plan))
    assert isinstance(system, AdaptedSystem)
    for split in paths.SPLITS:
        system.freeze(split, read_stories(paths.prepared(split)))


if __name__ == "__main__":
    run(main)
