"""The sweep's runs as tables: mean and spread over seeds, and the difference from a reference."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from ..core.errors import warn
from ..core.files import digest
from ..core.manifest import Manifest
from ..runs.reasons import Cause
from ..runs.results import Result, SweepRecord
from ..runs.status import Status
from ..stats.intervals import Estimate, Pairing, Spread
from ..stats.splits import Split
from .published import Published, published_for

COLLAPSE = 0.1  # a published setting that lost this much to the reference has collapsed


@dataclass(frozen=True)
class SettingLine:
    """One setting of the sweep, over its seeds."""

    name: str
    manifest: Manifest  # of its first run
    overrides: list[str]
    scores: dict[str, Spread]  # by split, for those that all of its runs have
    # The two below are empty for the reference.
    against: dict[str, Pairing]  # the reference, then this
    difference: dict[str, Estimate]
    published: Published | None
    accepted: list[str]  # what each run was made with, if it was kept although it differed


class Collapse(NamedTuple):
    """A setting that scored far below the reference in the paper."""

    setting: SettingLine
    outcome: str  # here: "recurs", "may recur" or "does not recur"


def _recurrence(difference: Estimate) -> str:
    if difference.low is not None and difference.low > -COLLAPSE:
        return "does not recur"
    return "recurs" if difference.high is not None and difference.high < -COLLAPSE else "may recur"


@dataclass(frozen=True)
class Ablation:
    """Runs that share their system, code, data, hardware and every setting that is not swept."""

    common: list[str]
    reference: str
    settings: list[SettingLine]
    current: bool
    waiting: list[str]  # the planned runs that would join it

    @property
    def manifest(self) -> Manifest:
        """What made the reference's first run."""
        return self.settings[0].manifest

    def named(self, verdict: str) -> list[str]:
        """The settings with this verdict on dev, each with the seeds that it rests on."""
        return [
            f"{setting.name} ({setting.against['dev'].scope})"
            for setting in self.settings[1:]
            if setting.difference["dev"].verdict == verdict
        ]

    @property
    def largest_difference(self) -> float | None:
        """How far any setting is from the reference on dev, whatever the sign."""
        values = (setting.difference["dev"].value for setting in self.settings[1:])
        return max((abs(value) for value in values if value is not None), default=None)

    @property
    def collapses(self) -> list[Collapse]:
        """The settings that collapsed in the paper on dev, and whether they do here."""
        found, reference = [], self.settings[0].published
        for setting in self.settings[1:]:
            ours, theirs = setting.difference["dev"], setting.published
            if not (reference and reference.dev_combined and theirs and theirs.dev_combined):
                continue
            if theirs.dev_combined < reference.dev_combined - COLLAPSE:
                found.append(Collapse(setting, _recurrence(ours)))
        return found

    @property
    def splits(self) -> list[str]:
        """The splits that any setting has scores on."""
        return list(dict.fromkeys(split for setting in self.settings for split in setting.scores))


@dataclass(frozen=True)
class _Swept:
    """A finished run of the sweep, with its ratings in each split's order."""

    result: Result
    record: SweepRecord
    manifest: Manifest
    ratings: dict[str, list[float]]


class _Conditions(NamedTuple):
    """What the runs of one table share."""

    is_stale: bool
    system: str
    beneath: str  # a hash of what lies beneath the swept settings
    device: str | None
    precision: str | None


def _read(status: Status, result: Result, splits: dict[str, Split]) -> _Swept | None:
    """A stale run is still read, unless a file of it was altered or is of other stories."""
    if any(r.cause is Cause.OUTPUT and r.is_own for r in status.of_whole(result)):
        return None
    record, manifest, validation = result.sweep, result.manifest, result.snapshot.validation
    assert record and manifest
    shown = result.predictions.keys() - (
        [] if status(result, "dev") else status.stale_splits(result)
    )
    ratings = {
        name: split.ordered(result.predictions[name])
        for name, split in splits.items()
        if name in shown and record.sha256[name] == validation[name]["sha256"]
    }
    return _Swept(result, record, manifest, ratings) if "dev" in ratings else None


def ablations(status: Status, splits: dict[str, Split]) -> list[Ablation]:
    """A table for each group of the sweep's runs that may be compared, the current ones first."""
    if not status.store.sweep:
        return []
    schedule = status.plans.schedule
    if schedule.sweep_error:
        warn(f"the sweep's runs count as out of date: {schedule.sweep_error}")
    planned = {run.name: run for run in schedule.runs if run.sweep}
    tables: dict[_Conditions, list[_Swept]] = defaultdict(list)
    for name, result in sorted(status.store.sweep.items()):
        if not (swept := _read(status, result, splits)):
            continue
        made, is_stale = swept.manifest, bool(status(result, "dev"))
        plan = made.plan and (made.plan.code, made.plan.libraries)
        beneath = digest([swept.record.conditions, plan, made.data]) if is_stale else ""
        conditions = _Conditions(
            is_stale, swept.record.system, beneath, made.device, made.precision
        )
        tables[conditions].append(swept)
        if not is_stale:
            planned.pop(name, None)
    found = []
    for conditions, runs in sorted(tables.items(), key=lambda table: table[0].is_stale):
        waiting = [name for name, run in planned.items() if run.system == conditions.system]
        found.append(_table(runs, splits, None if conditions.is_stale else waiting))
    return found


def _by_seed(runs: list[_Swept], split: str) -> dict[int, list[float]]:
    """Empty unless every run has the split."""
    if not all(split in run.ratings for run in runs):
        return {}
    return {run.record.seed: run.ratings[split] for run in runs}


def _line(runs: list[_Swept], reference: list[_Swept], splits: dict[str, Split]) -> SettingLine:
    scores, against, difference = {}, {}, {}
    for name, split in splits.items():
        if own := _by_seed(runs, name):
            scores[name] = split.bootstrap.spread(own)
            if runs is not reference and (other := _by_seed(reference, name)):
                against[name] = split.bootstrap.pairing(other, own)
                difference[name] = split.bootstrap.difference_over_seeds(other, own)
    first = runs[0]
    kept = [f"{run.result.label} was {run.result.accepted}." for run in runs if run.result.accepted]
    return SettingLine(
        name=first.record.setting,
        manifest=first.manifest,
        overrides=first.record.overrides,
        scores=scores,
        against=against,
        difference=difference,
        published=published_for(first.result),
        accepted=kept,
    )


def _table(runs: list[_Swept], splits: dict[str, Split], waiting: list[str] | None) -> Ablation:
    """`waiting` is None for a table that is out of date."""
    by_setting = defaultdict(list)
    for run in runs:
        by_setting[run.record.setting].append(run)
    named = runs[0].result.snapshot.params["sweep"]["reference"]
    groups = sorted(
        by_setting.values(), key=lambda own: (own[0].record.setting != named, -len(own))
    )
    reference = groups[0][0].record
    lines = [_line(group, groups[0], splits) for group in groups]
    return Ablation(reference.common, reference.setting, lines, waiting is not None, waiting or [])
