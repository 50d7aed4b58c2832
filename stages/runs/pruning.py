"""Clearing what stages made for rows, sweep runs and files that params.yaml no longer names."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path

from ..core.errors import first_few, warn
from ..core.files import write_text
from ..workspace import paths
from ..workspace.git import try_git
from ..workspace.settings import Settings
from .rows import declared_rows
from .sweeps import listed_runs


def delete(root: Path, files: Iterable[Path]) -> None:
    """Only these files, and the folders that they leave empty: the user's own files stay."""
    for file in files:
        (root / file).unlink(missing_ok=True)
        with suppress(OSError):
            if len(file.parts) > 3:
                (root / file).parent.rmdir()


def _is_committed(root: Path, file: Path) -> bool:
    committed = try_git(root, "rev-parse", "--verify", f"HEAD:./{file.as_posix()}")
    return bool(committed) and committed == try_git(root, "hash-object", "--", str(file))


def delete_or_set_aside(root: Path, files: Iterable[Path]) -> None:
    """Delete results that git could bring back. Move the others, and say where to."""
    present = [file for file in files if (root / file).is_file()]
    if only_copies := [file for file in present if not _is_committed(root, file)]:
        (root / paths.SET_ASIDE).mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{date.today()}-", dir=root / paths.SET_ASIDE))
        for file in only_copies:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / file, folder / file)
        warn(
            f"moved these to {paths.SET_ASIDE / folder.name}, as git does not hold them and"
            f" params.yaml no longer names them: {first_few(only_copies)}"
        )
    delete(root, present)


def _unnamed_results(root: Path, settings: Settings) -> list[Path]:
    rows = declared_rows(settings.model_dump())
    records = [root.glob(paths.record("*", kind).as_posix()) for kind in ("run", "dev")]
    recorded = {record.parent.name for found in records for record in found}
    files = []
    for name in sorted(recorded - set(rows)):
        files += [*paths.results(name), paths.verified(name)]
    for name in sorted(rows.keys() - settings.long.keys()):
        files += [paths.record(name, "inputs"), paths.record(name, "lock")]
    listed = {run.name for run in listed_runs(settings.sweep) if run.system in settings.systems}
    for record in sorted(root.glob(paths.sweep_record("*").as_posix())):
        if (name := record.parent.name) not in listed:
            files += [*paths.sweep_results(name), paths.SWEEPS / name / paths.VERIFIED]
    return files


def add_placeholders(root: Path, settings: Settings) -> None:
    """Give a long run that other rows are made from an empty file for each that it lacks.

    No stage writes these, and DVC refuses a stage whose input is missing.
    """
    parents = {*settings.calibrated, *(member.row for member in settings.members.values())}
    for name in parents & settings.long.keys():
        texts = {paths.predictions(name, split): "" for split in paths.SCORED_SPLITS}
        texts[paths.record(name, "run")] = "{}\n"
        for file, text in texts.items():
            if not (root / file).exists():
                write_text(root / file, text)


def prune(root: Path, settings: Settings) -> None:
    """Take away the results and artifacts of whatever params.yaml no longer names."""
    delete_or_set_aside(root, _unnamed_results(root, settings))
    # These lie in folders that a stage depends on, which must be equal on every machine.
    members = {(member.of, member.row) for member in settings.members.values()}
    for copy in sorted((root / paths.MEMBERS).glob("*/*/*")):
        if (copy.parts[-3], copy.name.partition(".")[0]) not in members:
            copy.unlink()
    for file in sorted(root.glob((paths.primed("*") / "*").as_posix())):
        if file.parts[-3] not in settings.primed:
            delete(root, [file.relative_to(root)])
    if (root / paths.SOURCES).is_file():
        used = json.loads((root / paths.SOURCES).read_bytes())["extra_train"]
        delete(root, map(paths.extra_copy, set(used) - set(settings.data.extra_train)))
