"""What changed between two snapshots: parameters, and each row's dev score."""

from dataclasses import dataclass, replace
from typing import Any

from ..core.params import leaves
from ..workspace import paths
from .intervals import Estimate, Pairing
from .snapshot import Result, Snapshot
from .splits import Split

ABSENT = "(absent)"
UNTOUCHED = "not rerun"


@dataclass(frozen=True)
class Change:
    name: str
    before: float | None
    after: float | None
    difference: Estimate
    verdict: str
    notes: list[str]  # what else differs, and what is known of the seeds
    scope: str = ""  # of a verdict on the scores, such as "at one seed"


def changed_parameters(base: Snapshot, head: Snapshot) -> list[tuple[str, Any, Any]]:
    before, after = leaves(base.params), leaves(head.params)
    rows = [(key, before.get(key, ABSENT), after.get(key, ABSENT)) for key in after | before]
    return [row for row in rows if row[1] != row[2]]


def _dev_checksum(snapshot: Snapshot) -> str | None:
    return snapshot.validation.get("dev", {}).get("sha256")


def _other_differences(before: Result, after: Result) -> list[str]:
    return [
        "other training data" if key == "data" else f"{key} {old}, then {new}"
        for key in ("data", "profile", "device", "precision")
        if (old := before.run.get(key)) != (new := after.run.get(key))
    ]


def _about_seeds(pairing: Pairing) -> list[str]:
    means = [
        f"{when}, {side.mean:.3f} ± {side.sd:.3f} at seeds {', '.join(map(str, side.seeds))}"
        for when, side in (("before", pairing.before), ("after", pairing.after))
        if side.sd is not None
    ]
    return means or ([pairing.caveat] if pairing.caveat else [])


def _committed_score(snapshot: Snapshot, name: str) -> float | None:
    scores = snapshot.json(paths.record(name, "dev")) if name in snapshot.results else None
    return (scores or {}).get(name, {}).get("combined")


def _change(name: str, base: Snapshot, head: Snapshot, dev: Split | None) -> Change:
    before, after = base.results.get(name), head.results.get(name)
    old, new = _committed_score(base, name), _committed_score(head, name)
    difference = Estimate(None if old is None or new is None else new - old)
    notes: list[str] = []
    scope = ""
    if before is None or after is None:
        return Change(name, old, new, difference, "new" if after else "removed", notes)
    same_gold = _dev_checksum(base) == _dev_checksum(head)
    if same_gold and replace(before, row=after.row) == after:
        verdict = UNTOUCHED
    elif not all("dev" in side.predictions for side in (before, after)):
        verdict = "no verdict: there are no dev predictions"
    elif not same_gold:
        verdict = "no verdict: the dev data differ"
    elif list(before.by_seed("dev").values()) == list(after.by_seed("dev").values()):
        verdict = "unchanged"
    elif dev and all(dev.matches(side.predictions["dev"]) for side in (before, after)):
        first, second = (dev.by_seed(side.by_seed("dev")) for side in (before, after))
        difference = dev.bootstrap.difference_over_seeds(first, second)
        pairing = dev.bootstrap.pairing(first, second)
        old, new = pairing.before.mean, pairing.after.mean
        verdict, scope = difference.verdict, pairing.scope
        notes += _about_seeds(pairing)
        notes += _other_differences(before, after)
    else:
        verdict = "no verdict: their dev data is not in data/prepared"
    return Change(name, old, new, difference, verdict, notes, scope)


def changed_scores(base: Snapshot, head: Snapshot, dev: Split | None) -> list[Change]:
    """`dev` is the working tree's, so it serves only snapshots that were scored on that file."""
    sources = Snapshot(root=head.root).json(paths.SOURCES)
    prepared = sources["sha256"]["dev"] if sources else None
    dev = dev if prepared == _dev_checksum(head) else None
    changes = [_change(name, base, head, dev) for name in head.results | base.results]
    return sorted(changes, key=lambda change: change.verdict == UNTOUCHED)
