"""The workspace's corpus files, for commands that may run before any stage has."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.files import content_hash
from ..fetch import fetch_split
from ..workspace import paths
from ..workspace.settings import read_settings


@contextmanager
def corpus_file(split: str) -> Iterator[Path]:
    """From data/raw if that is what params.yaml names, or else fetched for the occasion."""
    data, file = read_settings().data, paths.raw(split)
    if file.is_file() and content_hash(file) == getattr(data.sha256, split):
        yield file
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield fetch_split(data, split, Path(scratch))
