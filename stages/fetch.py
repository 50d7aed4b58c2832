"""Bring the three corpus files into data/raw, all of them verified or none."""

import hashlib
import os
from pathlib import Path

from .core.errors import UserError, run
from .core.files import staged
from .inputs.downloading import read_chunks
from .workspace import paths
from .workspace.settings import Data, read_settings

USING_A_COPY = "To use a copy, set AMBISTORY_DATA to its folder or base URL."


def fetch(location: str, target: Path, expected: str | None) -> None:
    """Copy a URL or a file to `target`, and refuse it unless it has the expected sha256."""
    digest = hashlib.sha256()
    with target.open("wb") as file:
        for chunk in read_chunks(location, USING_A_COPY):
            digest.update(chunk)
            file.write(chunk)
    if digest.hexdigest() != expected:
        raise UserError(
            f"{location}: its sha256 is {digest.hexdigest()}, but params.yaml expects {expected}."
            f" If you changed the file on purpose, put the new value in data.sha256.{target.stem}."
        )


def fetch_split(config: Data, split: str, folder: Path) -> Path:
    """Bring one split's file into a folder, and give its path."""
    source, name = os.environ.get("AMBISTORY_DATA") or config.source, paths.raw(split).name
    fetch(f"{source.rstrip('/')}/{name}", folder / name, getattr(config.sha256, split))
    return folder / name


def main() -> None:
    config = read_settings().data
    with staged(paths.RAW) as draft:
        draft.mkdir()
        for split in paths.SPLITS:
            fetch_split(config, split, draft)


if __name__ == "__main__":
    run(main)
