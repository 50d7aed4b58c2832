"""What changed between two revisions, in parameters, dev scores and evidence, and its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..core.errors import first_few
from ..core.files import digest
from ..core.params import leaves
from ..runs.results import Result, Store
from ..stats.intervals import Estimate, Pairing
from ..stats.splits import Split
from ..workspace import paths
from ..workspace.snapshot import Snapshot
from .render import as_yaml, number

ABSENT = "(absent)"
UNTOUCHED = "not rerun"


@dataclass(frozen=True)
class Change:
    """One row's dev score before and after, and the verdict on the difference."""

    name: str
    before: float | None
    after: float | None
    difference: Estimate
    verdict: str
    notes: list[str]  # what else differs, and what is known of the seeds
    scope: str = ""  # of a verdict on the scores, such as "at one seed"


def changed_parameters(base: Snapshot, head: Snapshot) -> list[tuple[str, Any, Any]]:
    """Each parameter that differs, as its dotted key and its two values."""
    before, after = leaves(base.params), leaves(head.params)
    rows = [(key, before.get(key, ABSENT), after.get(key, ABSENT)) for key in after | before]
    return [row for row in rows if row[1] != row[2]]


def _dev_checksum(snapshot: Snapshot) -> str | None:
    return snapshot.validation["dev"]["sha256"] if "dev" in snapshot.validation else None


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


def _about_seeds(pairing: Pairing) -> list[str]:
    means = [
        f"{when}, {side.mean:.3f} ± {side.sd:.3f} at seeds {', '.join(map(str, side.seeds))}"
        for when, side in (("before", pairing.before), ("after", pairing.after))
        if side.sd is not None
    ]
    return means or ([pairing.caveat] if pairing.caveat else [])


def _committed_score(result: Result | None) -> float | None:
    scores = result.snapshot.json(paths.record(result.name, "dev")) if result else None
    return scores[result.name]["combined"] if result and scores else None


def _change(name: str, before: Result | None, after: Result | None, dev: Split | None) -> Change:
    old, new = _committed_score(before), _committed_score(after)
    difference = Estimate(None if old is None or new is None else new - old)
    notes: list[str] = []
    scope = ""
    if before is None or after is None:
        return Change(name, old, new, difference, "new" if after else "removed", notes)
    same_gold = _dev_checksum(before.snapshot) == _dev_checksum(after.snapshot)
    if same_gold and _contents(before) == _contents(after):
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


def changed_scores(base: Store, head: Store, dev: Split | None) -> list[Change]:
    """Each row's change, with those that were not rerun last.

    `dev` is the working tree's, so it serves only revisions that were scored on that file.
    """
    sources = Snapshot(root=head.snapshot.root).json(paths.SOURCES)
    prepared = sources["sha256"]["dev"] if sources else None
    dev = dev if prepared == _dev_checksum(head.snapshot) else None
    before, after = base.scored, head.scored
    changes = [_change(name, before.get(name), after.get(name), dev) for name in after | before]
    return sorted(changes, key=lambda change: change.verdict == UNTOUCHED)


@dataclass(frozen=True)
class Carried:
    """Results that were carried over on the same evidence."""

    names: list[str]
    commit: str
    upgrades: list[str]
    agreed: list[str]
    difference: str
    accepted: str


def newly_carried(base: Store, head: Store) -> list[Carried]:
    """What `verify` has carried over since the base, with the accepted results first."""
    earlier = {result.key: result.verifications for result in base.results}
    groups: dict[str, Carried] = {}
    for result in head.results:
        for found in result.verifications[-1:]:
            if found not in earlier.get(result.key, ()):
                evidence = (
                    found.commit,
                    found.upgrades,
                    found.agreed,
                    found.difference,
                    found.accepted,
                )
                groups.setdefault(digest(evidence), Carried([], *evidence)).names.append(
                    result.label
                )
    return sorted(groups.values(), key=lambda group: not group.accepted)


# For one row, and for several.
PHRASES = {
    "better": ("got better", "got better"),
    "worse": ("got worse", "got worse"),
    "within noise": ("moved within noise", "moved within noise"),
    "unchanged": ("is unchanged", "are unchanged"),
    "new": ("is new", "are new"),
    "removed": ("was removed", "were removed"),
    "no verdict": ("has no verdict", "have no verdict"),
}


def _named(change: Change) -> str:
    if change.difference.low is None:
        return change.name
    return f"{change.name} ({number(change.difference.value, True)} {change.scope})"


def sentence_of(changes: Sequence[Change], has_base: bool, carried: Sequence[Carried]) -> str:
    """The headline of a comparison."""
    sentence = _about_scores(changes, has_base)
    count = sum(len(group.names) for group in carried)
    if count:
        sentence += f" {count} {'result was' if count == 1 else 'results were'} carried over"
        accepted = sum(len(group.names) for group in carried if group.accepted)
        sentence += f", {accepted} without a rehearsal that agreed." if accepted else "."
    return sentence


def _about_scores(changes: Sequence[Change], has_base: bool) -> str:
    if not has_base:
        return "There are no base results to compare with."
    clauses = []
    for verdict, phrases in PHRASES.items():
        if names := [_named(change) for change in changes if change.verdict.startswith(verdict)]:
            clauses.append(f"{first_few(names, most=3)} {phrases[len(names) > 1]}")
    if all(change.verdict == UNTOUCHED for change in changes):
        return "No system was rerun."
    return f"On dev, {'; '.join(clauses)}."


def parameter_diff(parameters: Sequence[tuple[str, Any, Any]]) -> str:
    """Changed parameters as the lines of a diff."""
    return "\n".join(
        f"{sign} {key}: {as_yaml(value)}"
        for key, *values in parameters
        for sign, value in zip("-+", values, strict=True)
        if value != ABSENT
    )
