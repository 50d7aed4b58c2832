"""Publish what made a model.

DVC deletes a stage's outputs before it runs, so a stage as long as training has none in git.
"""

from .core.errors import run
from .core.files import write_json
from .core.manifest import read_manifest
from .workspace import paths


def main(name: str, kind: str = "run") -> None:
    folder = paths.model(name) if kind == "run" else paths.pretrained(name)
    write_json(paths.record(name, kind), read_manifest(folder).stored)


if __name__ == "__main__":
    run(main)
