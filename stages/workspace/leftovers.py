"""Deleting what stages made for rows, sweep runs and files that params.yaml no longer names."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from . import paths
from .settings import Settings
from .sweeps import listed_runs, run_name

SWEEP_FILES = ("dev.jsonl", "test.jsonl", "settings.json")


def delete(root: Path, files: Iterable[Path]) -> None:
    """Only these files, and the folders that they leave empty: the user's own files stay."""
    for file in files:
        (root / file).unlink(missing_ok=True)
        with suppress(OSError):
            if len(file.parts) > 3:
                (root / file).parent.rmdir()


def clear_leftovers(root: Path, settings: Settings, rows: Collection[str]) -> None:
    for kind in ("run", "dev"):
        for record in sorted(root.glob(paths.record("*", kind).as_posix())):
            if record.parent.name not in rows:
                delete(root, paths.results(record.parent.name))
    delete(root, (paths.record(name, "inputs") for name in rows if name not in settings.long))

    swept = listed_runs(settings.sweep)
    names = {run_name(name, seed) for name, system, seed in swept if system in settings.systems}
    for record in sorted((root / paths.SWEEPS).glob("*/settings.json")):
        if record.parent.name not in names:
            delete(root, (paths.SWEEPS / record.parent.name / file for file in SWEEP_FILES))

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
