"""Publish the run record of a system that has no training curves.

A record with curves is a DVC plot. One without would be a plain uncached output, which would turn
off the run cache for its training.
"""

from .core import paths
from .core.errors import run
from .core.files import write_text
from .systems.store import MANIFEST


def main(name: str) -> None:
    write_text(
        paths.record(name, "run"), (paths.model(name) / MANIFEST).read_text(encoding="utf-8")
    )


if __name__ == "__main__":
    run(main)
