"""Taking back from DVC's cache an output that DVC has just deleted."""

from contextlib import suppress
from pathlib import Path

from dvc.api import DVCFileSystem

from ..core.files import staged


def restore(folder: Path, target: Path) -> None:
    """Copy a folder as dvc.lock has it, if the cache holds all of it."""
    # DVC's index and each kind of remote have errors of their own, and all mean "not here".
    with suppress(Exception), staged(target) as draft:
        DVCFileSystem(".").get(folder.as_posix(), str(draft), recursive=True)
