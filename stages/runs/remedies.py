"""For each result that is not current, the command that mends it and about how long that takes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..core.errors import first_few
from ..workspace import paths
from ..workspace.pipeline import COSTLY_STAGES, TRAINING_STAGES
from .cost import Sizes, planned_minutes
from .evidence import evidence_file, known_difference
from .reasons import Cause, Reason, in_words, may_be_verified
from .results import OUTSIDE_KINDS, PUBLISHED, RUN_KINDS, Result
from .status import Status

VERIFY, UPDATE, SWEEP = "ambistory verify", "ambistory update", "ambistory sweep"
REHEARSAL_MINUTES, SCORING_MINUTES = 0.25, 0.1  # for each result


@dataclass(frozen=True)
class StaleResult:
    """One line of `ambistory status`.

    Minutes are for two cores with native bf16, and None where they are not known.
    """

    name: str
    kind: str  # a row's kind, "sweep" or "report"
    reasons: list[str]
    command: str
    minutes: float | None
    trains: bool  # unless it is carried over
    minutes_to_run_again: float | None


def duration(minutes: Sequence[float | None]) -> str:
    """The sum of these minutes in words. None stands for a time that is not known."""
    total = sum(known for known in minutes if known is not None)
    if None in minutes and total <= 1:
        return "a time that is not known"
    about = "over" if None in minutes else "about"
    if total >= 90:
        return f"{about} {total / 60:.1f} hours"
    return f"{about} {math.ceil(total)} minutes" if total > 1 else "about a minute or less"


def by_reasons(stale: Iterable[StaleResult]) -> list[list[StaleResult]]:
    """The results in groups that have the same reasons and the same command."""
    groups = defaultdict(list)
    for result in stale:
        groups[(result.command, *result.reasons)].append(result)
    return list(groups.values())


def _without_training(
    result: Result, reasons: Sequence[Reason], command: str = UPDATE
) -> StaleResult:
    minutes = SCORING_MINUTES
    return StaleResult(
        result.name, result.kind, in_words(reasons), command, minutes, False, minutes
    )


class Remedies:
    """Turns the reasons that `Status` gives into advice."""

    def __init__(self, status: Status) -> None:
        self.status, self.pipeline = status, status.pipeline
        self.sizes = Sizes.of(status.store.snapshot)

    @cached_property
    def stale_rows(self) -> list[StaleResult]:
        """With the long runs that have been made."""
        return list(filter(None, map(self._remedy, self.status.store.rows.values())))

    def everything(self) -> list[StaleResult]:
        """The rows and the sweep's runs, or else the report if nothing else is stale."""
        status = self.status
        asked = [run for run in status.store.sweep.values() if status.plans.by_step(run.key)]
        stale = [*self.stale_rows, *filter(None, map(self._remedy, asked))]
        if not stale and (reasons := status.of_whole(status.report)):
            return [_without_training(status.report, reasons)]
        return stale

    def altered(self) -> list[str]:
        """A line for each run's file that was changed after it was written, and that git has."""
        runs = [result for result in self.status.store.results if result.kind in RUN_KINDS]
        reasons = [reason for run in runs for reason in self.status.of_whole(run)]
        return list(dict.fromkeys(r.text for r in reasons if r.restoring and r.is_own))

    def training_notice(self) -> str:
        """What to say before the stale rows are run again. It is empty if none would train."""
        training = [stale for stale in self.stale_rows if stale.trains and stale.kind == "trained"]
        if not training:
            return ""
        time = duration([stale.minutes_to_run_again for stale in training])
        notice = f"Stale, and to be trained in {time}: {first_few([x.name for x in training])}."
        if keepable := [stale.minutes for stale in training if stale.command == VERIFY]:
            notice += (
                f" For {len(keepable)} of them only code or libraries have changed, so"
                f" `{VERIFY}` may keep them instead, in {duration(keepable)}."
            )
        return f"{notice} `ambistory status` says why."

    def fresh_clone_notice(self) -> str:
        """What to say before a plain `dvc repro` would train what is current, if it would."""
        stale = {found.name for found in self.stale_rows if found.trains}
        lacking = [
            row
            for row in self.status.store.rows.values()
            if row.kind == "trained"
            and row.name not in stale
            and any(
                map(self.pipeline.lacks_outputs, self.pipeline.makers_of(paths.model(row.name)))
            )
        ]
        if not lacking:
            return ""
        time = duration([self._minutes(row, self._seeds(row)) for row in lacking])
        return (
            f"Without a target, this retrains {len(lacking)} system(s) whose committed results are"
            f" current, since their models are not here. That takes {time}. `{UPDATE}` keeps those"
            " results, and runs only what is stale."
        )

    def _seeds(self, result: Result) -> int:
        return 1 + len(self.status.plans.more_seeds(result.key))

    def _minutes(self, result: Result, trainings: int) -> float | None:
        plan = self.status.plans.training(result.key)
        return planned_minutes(plan, result.manifest, self.sizes, trainings)

    def _remedy(self, result: Result) -> StaleResult | None:
        if not (reasons := self.status.of_whole(result)):
            return None
        if result.kind not in RUN_KINDS:
            return _without_training(result, reasons)
        if restorable := [reason for reason in reasons if reason.restoring and reason.is_own]:
            command = " && ".join(dict.fromkeys(reason.restoring for reason in restorable))
            return _without_training(result, restorable, command)
        if result.kind in OUTSIDE_KINDS:
            # A data stage whose code was edited is expected to give the same bytes as before.
            if all(not r.is_own and r.cause is not Cause.INPUT for r in reasons):
                return _without_training(result, reasons)
            command = SWEEP if result.kind == "sweep" else f"ambistory long {result.name}"
            trainings = self._seeds(result)
        else:
            command, due = UPDATE, self._stages_due(result)
            if not any(stage.startswith(COSTLY_STAGES) for stage in due):
                return _without_training(result, reasons)
            trainings = self._trainings(result, due)
        minutes = self._minutes(result, trainings)
        texts = in_words(reasons)
        found = StaleResult(
            result.name, result.kind, texts, command, minutes, trainings > 0, minutes
        )
        return self._or_verify(found, result)

    def _stages_due(self, result: Result) -> set[str]:
        """A row's own stages that would run, with those that must first remake a missing input."""
        pipeline, due, earlier = self.pipeline, set[str](), set[str]()
        for part in PUBLISHED:
            reasons = self.status(result, part)
            stages = set(self.status.stages.of(result.name, part)) - earlier
            changing = {r.stage for r in reasons if r.is_own or r.cause is Cause.INPUT}
            due |= stages.intersection(pipeline.with_descendants(*changing))
            earlier |= stages
        return pipeline.with_makers(due) & earlier

    def _trainings(self, result: Result, due: set[str]) -> int:
        if any(stage.startswith(TRAINING_STAGES) for stage in due):
            return self._seeds(result)
        return self._seeds(result) - 1 if f"reseed@{result.name}" in due else 0

    def _or_verify(self, found: StaleResult, result: Result) -> StaleResult:
        """With `verify` for its command, unless a rehearsal cannot help or has already differed."""
        if not (result.manifest and result.manifest.plan) or not is_rehearsable(
            self.status, result
        ):
            return found
        evidence = self.status.root / evidence_file(result.name, result.kind)
        if difference := known_difference(evidence, self.status.plans.by_step(result.key)):
            return replace(found, reasons=[*found.reasons, f"`verify` found that {difference}"])
        return replace(found, command=VERIFY, minutes=REHEARSAL_MINUTES)


def is_rehearsable(status: Status, result: Result) -> bool:
    """Whether `verify` could keep a run. Test or a further seed may be stale for its own reason."""
    reasons = [reason for reason in status(result, "dev") if reason.setting != "seeds"]
    analysing = [reason for reason in status(result, "analysis") if reason.cause is Cause.CODE]
    return may_be_verified(reasons + analysing)
