"""Run a system's frozen lower layers once, for every epoch, seed and loss setting to reuse."""

from .core import paths
from .core.errors import run
from .core.params import read_params
from .core.stories import read_stories
from .systems.adapted import AdaptedSystem
from .systems.store import create_system


def main(name: str) -> None:
    system = create_system(read_params(), name)
    assert isinstance(system, AdaptedSystem)
    for split in paths.SPLITS:
        system.freeze(split, read_stories(paths.prepared(split)))


if __name__ == "__main__":
    run(main)
