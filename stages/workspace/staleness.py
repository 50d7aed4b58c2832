"""Which committed results no longer follow from the code, parameters and data."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError
from ..core.files import digest
from . import paths
from .git import check_out
from .graph import Pipeline
from .long import out_of_date
from .memo import MEMO
from .plans import LIBRARIES

LONG = "long@"  # names a long run, which is no stage, and which `update` does not repeat
TRACKED_ONLY = (
    "A commit or experiment holds only the files that git tracked. If one is missing from it,"
    " `git add` it and make that again, or name no revision, to compare the working tree."
)


@dataclass(frozen=True)
class Stale:
    """A stage that writes committed files, and is stale or follows from one that is."""

    files: list[Path]
    causes: set[str]  # a fingerprint of each stale stage that it follows from, itself included


@contextmanager
def pipeline_at(root: Path, commit: str | None = None) -> Iterator[Pipeline]:
    """Of the working tree, or of a commit. It needs no DVC cache, and changes no result."""
    if not commit:
        yield Pipeline(root)
        return
    with tempfile.TemporaryDirectory() as scratch:
        check_out(root, commit, Path(scratch))
        if (root / MEMO).is_dir():
            shutil.copytree(root / MEMO, Path(scratch) / MEMO)
        try:
            yield Pipeline(Path(scratch))
        except UserError as error:
            raise UserError(f"at {commit[:7]}: {error}\n{TRACKED_ONLY}") from None


def stale_stages(root: Path, commit: str | None = None) -> dict[str, Stale]:
    with pipeline_at(root, commit) as pipeline:
        return stale_in(pipeline)


def stale_in(pipeline: Pipeline) -> dict[str, Stale]:
    pins = _pinned_libraries(pipeline.root)
    causes = {
        name: digest([name, pipeline.fingerprint(name), pins])
        for name in filter(pipeline.is_stale, pipeline.order)
    }
    return {LONG + name: Stale(paths.results(name), set()) for name in out_of_date(pipeline)} | {
        name: Stale(files, {causes[n] for n in pipeline.with_ancestors(name) if n in causes})
        for name in pipeline.with_descendants(*causes)
        if (files := pipeline.committed_outputs(name))
    }


def stale_files(stages: dict[str, Stale]) -> set[Path]:
    return {file for stage in stages.values() for file in stage.files}


def _pinned_libraries(root: Path) -> list[str]:
    """Every revision is planned with the installed libraries, which would hide who upgraded one."""
    file = root / paths.CONSTRAINTS
    pins = file.read_text(encoding="utf-8").splitlines() if file.is_file() else []
    numerical = {name for names in LIBRARIES.values() for name in names}
    return [pin for pin in pins if re.split(r"[^\w-]", pin)[0] in numerical]
