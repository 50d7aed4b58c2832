"""How each row's dev score differs between two revisions."""

from dataclasses import dataclass, field, replace

from ..runs.results import Result, Store
from ..stats.intervals import Estimate, Pairing
from ..stats.splits import Split
from ..workspace import paths
from ..workspace.snapshot import Snapshot
from .descriptions import is_calibrated, row_notes

NEW, REMOVED, UNTOUCHED = "new", "removed", "not rerun"


@dataclass(frozen=True)
class Change:
    """One row's dev score before and after, and the verdict on the difference.

    A new row has no score before. Its `against` holds a change from the base's best row to it, and
    then one from the base's best row of its own kind, if only one of those two is calibrated.
    """

    name: str
    before: float | None
    after: float | None
    difference: Estimate
    verdict: str
    notes: list[str] = field(default_factory=list)  # what else a reader must know
    scope: str = ""  # of a verdict on the scores, such as "at one seed"
    against: list["Change"] = field(default_factory=list)  # each is named for the base's row
    unlike: str = ""  # in one of those: "calibrated" or "uncalibrated", if only the new row is so


def _dev_checksum(snapshot: Snapshot) -> str | None:
    return snapshot.validation["dev"]["sha256"] if "dev" in snapshot.validation else None


def _have_same_gold(before: Result, after: Result) -> bool:
    return _dev_checksum(before.snapshot) == _dev_checksum(after.snapshot)


def _other_differences(before: Result, after: Result) -> list[str]:
    old, new = before.uncalibrated.manifest, after.uncalibrated.manifest
    if not (old and new):
        return []
    notes = ["other training data"] if old.data != new.data else []
    for key in ("profile", "device", "precision"):
        if getattr(old, key) != getattr(new, key):
            notes.append(f"{key} {getattr(old, key)}, then {getattr(new, key)}")
    return notes


def _contents(result: Result) -> object:
    return result.stored, {split: result.by_seed(split) for split in result.predictions}


def _about_seeds(pairing: Pairing, labels: tuple[str, str]) -> list[str]:
    means = [
        f"{label}, {side.mean:.3f} ± {side.sd:.3f} at seeds {', '.join(map(str, side.seeds))}"
        for label, side in zip(labels, (pairing.before, pairing.after), strict=True)
        if side.sd is not None
    ]
    return means or ([pairing.caveat] if pairing.caveat else [])


def _can_be_scored(result: Result, dev: Split) -> bool:
    return "dev" in result.predictions and dev.matches(result.predictions["dev"])


def _dev_score(result: Result, dev: Split | None) -> float | None:
    """The mean over its seeds, as in the report. Without the labels, its own model's."""
    if dev and _can_be_scored(result, dev):
        return dev.bootstrap.spread(dev.by_seed(result.by_seed("dev"))).mean
    return _committed_score(result)


def _committed_score(result: Result) -> float | None:
    scores = result.snapshot.json(paths.record(result.name, "dev"))
    return scores[result.name]["combined"] if scores else None


def _unpaired(before: Result, after: Result, verdict: str) -> Change:
    old, new = _committed_score(before), _committed_score(after)
    difference = Estimate(None if old is None or new is None else new - old)
    return Change(before.name, old, new, difference, verdict)


def _paired(before: Result, after: Result, dev: Split | None) -> Change:
    """From one result to another, of the same row or not, with a verdict if there can be one."""
    if not all("dev" in side.predictions for side in (before, after)):
        return _unpaired(before, after, "no verdict: there are no dev predictions")
    if not _have_same_gold(before, after):
        return _unpaired(before, after, "no verdict: the dev data differ")
    is_rerun = before.name == after.name
    if is_rerun and list(before.by_seed("dev").values()) == list(after.by_seed("dev").values()):
        return _unpaired(before, after, "unchanged")
    if not dev or not all(_can_be_scored(side, dev) for side in (before, after)):
        return _unpaired(before, after, "no verdict: their dev data is not in data/prepared")
    first, second = (dev.by_seed(side.by_seed("dev")) for side in (before, after))
    difference = dev.bootstrap.difference_over_seeds(first, second)
    pairing = dev.bootstrap.pairing(first, second)
    if is_rerun:
        notes = _about_seeds(pairing, ("before", "after")) + _other_differences(before, after)
    else:
        notes = _about_seeds(pairing, (before.name, after.name))
    old, new = pairing.before.mean, pairing.after.mean
    scope = "" if difference.low is None else pairing.scope
    return Change(before.name, old, new, difference, difference.verdict, notes, scope)


def _ranked(store: Store, dev: Split | None) -> list[Result]:
    """The rows that have a dev score, in the leaderboard's order."""
    scores = {row: _dev_score(row, dev) for row in store.scored.values()}
    known = {row: score for row, score in scores.items() if score is not None}
    return sorted(known, key=lambda row: (-known[row], row.name))


def _new(row: Result, ranked: list[Result], dev: Split | None) -> Change:
    alike = [other for other in ranked if is_calibrated(other) == is_calibrated(row)]
    others = dict.fromkeys(ranked[:1] + alike[:1]) if "dev" in row.predictions else {}
    against = [_paired(other, row, dev) for other in others]
    if against and is_calibrated(ranked[0]) != is_calibrated(row):
        only, unlike = (row, "calibrated") if is_calibrated(row) else (ranked[0], "uncalibrated")
        against[0].notes.append(f"only {only.name} is calibrated")
        against[0] = replace(against[0], unlike=unlike)
    for like_for_like in against[1:]:
        like_for_like.notes.append("like for like")
    notes = row_notes(row) + ([] if "dev" in row.predictions else ["test only"])
    return Change(row.name, None, _dev_score(row, dev), Estimate(None), NEW, notes, "", against)


def _kept(before: Result, after: Result, dev: Split | None) -> Change:
    if _have_same_gold(before, after) and _contents(before) == _contents(after):
        return _unpaired(before, after, UNTOUCHED)
    return _paired(before, after, dev)


def changed_scores(base: Store, head: Store, dev: Split | None) -> list[Change]:
    """Each row's change: new rows first, the best of them first, and rows not rerun last.

    `dev` is the working tree's, so it serves only revisions that were scored on that file.
    """
    sources = Snapshot(root=head.snapshot.root).json(paths.SOURCES)
    prepared = sources["sha256"]["dev"] if sources else None
    base_dev = dev if prepared == _dev_checksum(base.snapshot) else None
    dev = dev if prepared == _dev_checksum(head.snapshot) else None
    before, after = base.scored, head.scored
    ranked = _ranked(base, base_dev) if after.keys() - before.keys() else []
    new = [_new(row, ranked, dev) for name, row in after.items() if name not in before]
    new.sort(key=lambda change: (change.after is None, -(change.after or 0)))
    kept = [_kept(before[name], row, dev) for name, row in after.items() if name in before]
    removed = [
        Change(name, _dev_score(row, base_dev), None, Estimate(None), REMOVED)
        for name, row in before.items()
        if name not in after
    ]
    return sorted([*new, *kept, *removed], key=lambda change: change.verdict == UNTOUCHED)
