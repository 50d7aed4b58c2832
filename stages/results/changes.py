"""What changed between two snapshots: parameters, and each system's dev score."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..core import paths
from .intervals import Estimate
from .snapshot import Result, Snapshot
from .splits import Split

CONDITIONS = ("data", "profile", "device", "precision")
ABSENT = "(absent)"


@dataclass(frozen=True)
class Change:
    name: str
    before: float | None
    after: float | None
    difference: Estimate
    verdict: str


def _leaves(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{prefix}{key}.")
    else:
        yield prefix[:-1], value


def changed_parameters(base: Snapshot, head: Snapshot) -> list[tuple[str, Any, Any]]:
    before, after = dict(_leaves(base.params)), dict(_leaves(head.params))
    rows = [(key, before.get(key, ABSENT), after.get(key, ABSENT)) for key in after | before]
    return [row for row in rows if row[1] != row[2]]


def _dev_checksum(snapshot: Snapshot) -> str | None:
    return snapshot.validation.get("dev", {}).get("sha256")


def _obstacle(before: Result, after: Result) -> str | None:
    differing = [key for key in CONDITIONS if before.run.get(key) != after.run.get(key)]
    described = [
        "the data differ"
        if key == "data"
        else f"the {key} differs ({before.run.get(key)}, then {after.run.get(key)})"
        for key in differing
    ]
    return ", ".join(described) or None


def changed_scores(base: Snapshot, head: Snapshot, dev: Split | None) -> list[Change]:
    """`dev` is the working tree's, so it serves only snapshots that were scored on that file."""
    same_gold = _dev_checksum(base) == _dev_checksum(head) == _dev_checksum(Snapshot())
    changes = []
    for name in head.results | base.results:
        before, after = base.results.get(name), head.results.get(name)
        old, new = (
            (side.json(paths.record(name, "dev")) or {name: {}})[name].get("combined")
            if name in side.results
            else None
            for side in (base, head)
        )
        difference = Estimate(None if old is None or new is None else new - old)
        if before is None or after is None:
            verdict = "new" if after else "removed"
        elif obstacle := _obstacle(before, after):
            verdict = f"no verdict: {obstacle}"
        elif before.predictions["dev"] == after.predictions["dev"]:
            verdict = "unchanged"
        elif dev and same_gold and all(dev.matches(r.predictions["dev"]) for r in (before, after)):
            sides = (dev.ordered(result.predictions["dev"]) for result in (before, after))
            difference = dev.bootstrap.difference(*sides)
            verdict = difference.verdict
        else:
            verdict = "no verdict: their dev data is not in data/prepared"
        changes.append(Change(name, old, new, difference, verdict))
    return sorted(changes, key=lambda change: change.verdict == "unchanged")
