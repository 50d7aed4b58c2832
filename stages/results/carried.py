"""The results that `ambistory verify` has carried over, for the pages that must say so."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.params import parse
from ..workspace import paths
from ..workspace.evidence import Verification, parse_verifications, result_digest
from ..workspace.settings import Sweep
from ..workspace.sweeps import listed_runs, run_name, sweep_label
from .rows import declared_rows
from .snapshot import Snapshot


@dataclass(frozen=True)
class Carried:
    """Results that were carried over on the same evidence."""

    names: list[str]
    commit: str
    upgrades: list[str]
    agreed: list[str]
    difference: str
    accepted: str


def _verifications(snapshot: Snapshot, file: Path) -> list[Verification]:
    return parse_verifications(snapshot.text(file), file)


def _in_force(snapshot: Snapshot) -> Iterator[tuple[str, Path, Verification]]:
    """Each that carries over the result which is there now, with its name and its file."""
    files = {
        name: (paths.record(name, "run"), paths.predictions(name, "dev"))
        for name, row in declared_rows(snapshot.params).items()
        if row.kind in ("trained", "long")
    }
    for setting, _, seed in listed_runs(parse(Sweep, snapshot.params["sweep"], "the sweep")):
        folder = paths.SWEEPS / run_name(setting, seed)
        files[sweep_label(folder.name)] = (folder / "settings.json", folder / "dev.jsonl")
    for name, (record_file, dev_file) in files.items():
        file = record_file.with_name(paths.VERIFIED)
        for found in _verifications(snapshot, file):
            record, dev = snapshot.json(record_file) or {}, snapshot.text(dev_file) or ""
            record = record.get("run") if record_file.is_relative_to(paths.SWEEPS) else record
            if found.carries_over and found.result == result_digest(record, dev):
                yield name, file, found


def accepted_results(snapshot: Snapshot) -> dict[str, str]:
    """What each result was made with, of those that were kept although a rehearsal differed."""
    return {name: found.made_with for name, _, found in _in_force(snapshot) if found.accepted}


def newly_carried(base: Snapshot, head: Snapshot) -> list[Carried]:
    """Accepted ones first."""
    groups = defaultdict(list)
    latest = {name: (file, found) for name, file, found in _in_force(head)}
    for name, (file, found) in latest.items():
        if found not in _verifications(base, file):
            evidence = (found.commit, tuple(found.upgrades), tuple(found.agreed))
            groups[(*evidence, found.difference, found.accepted)].append(name)
    carried = [
        Carried(names, commit, list(upgrades), list(agreed), difference, accepted)
        for (commit, upgrades, agreed, difference, accepted), names in groups.items()
    ]
    return sorted(carried, key=lambda group: not group.accepted)
