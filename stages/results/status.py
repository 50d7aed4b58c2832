"""Each stale result: why it is stale, the command that mends it, and about how long that takes."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from ..core.errors import first_few
from ..workspace import paths
from ..workspace.evidence import SWEEP_STEP, known_difference
from ..workspace.graph import TRAINING_STAGES, Pipeline
from ..workspace.long import changed_inputs, finished_runs, stale_makers
from ..workspace.plans import AFTER_TRAINING, Plan
from ..workspace.sweeps import Run, finished_run, planned_runs
from .cost import planned_minutes, sizes_of
from .reasons import Edits, Reason, in_words, plan_reasons
from .rows import Record, Row, declared_rows
from .snapshot import Snapshot

VERIFY, UPDATE, SWEEP = "ambistory verify", "ambistory update", "ambistory sweep"
REHEARSAL_MINUTES, SCORING_MINUTES = 0.25, 0.1  # for each result
NOT_RUN, NO_PLAN = Reason("it has not been run"), Reason("it has no plan of what made it")


@dataclass(frozen=True)
class StaleResult:
    """Minutes are for two cores with native bf16, and None where they are not known."""

    name: str
    kind: str  # a row's kind, "sweep" or "report"
    reasons: list[str]
    command: str
    minutes: float | None
    trains: bool  # unless it is carried over
    minutes_to_run_again: float | None


def duration(minutes: Sequence[float | None]) -> str:
    """Their sum in words."""
    total = sum(known for known in minutes if known is not None)
    if None in minutes and total <= 1:
        return "a time that is not known"
    about = "over" if None in minutes else "about"
    if total >= 90:
        return f"{about} {total / 60:.1f} hours"
    return f"{about} {math.ceil(total)} minutes" if total > 1 else "about a minute or less"


def by_reasons(stale: Iterable[StaleResult]) -> list[list[StaleResult]]:
    """In groups that have the same reasons and the same command."""
    groups = defaultdict(list)
    for result in stale:
        groups[(result.command, *result.reasons)].append(result)
    return list(groups.values())


def _to_score(name: str, kind: str, reasons: Sequence[Reason]) -> StaleResult:
    """A result that only cheap stages stand behind."""
    minutes = SCORING_MINUTES
    return StaleResult(name, kind, in_words(reasons), UPDATE, minutes, False, minutes)


def _all_verifiable(reasons: Iterable[Reason]) -> bool:
    return all(reason.verifiable for reason in reasons)


class Status:
    """What is stale in one workspace, as its pipeline stood when it was opened."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.root = pipeline, pipeline.root
        self.snapshot, self.edits = Snapshot(root=self.root), Edits(self.root)
        self.rows, self.sizes = declared_rows(self.snapshot.params), sizes_of(self.snapshot)
        self._explained = cache(lambda change: list(self._explain(change)))
        self._why = cache(lambda stage: self._reasons(pipeline.changes(stage)))
        self._row = cache(self._judge_row)

    @cached_property
    def stale_rows(self) -> list[StaleResult]:
        """With the long runs that have been made."""
        rows = self.rows.values()
        return [x for row in rows if (x := (self._long if row.kind == "long" else self._row)(row))]

    def everything(self) -> list[StaleResult]:
        """With the sweep's runs, or else with the report if nothing else is stale."""
        stale = [*self.stale_rows, *filter(None, map(self._sweep, planned_runs(self.root)[0]))]
        if not stale and (reasons := self._why_of(self.pipeline.order)):
            return [_to_score("report", "report", reasons)]
        return stale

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
            name
            for name in self.snapshot.params["systems"]
            if name not in stale
            and any(map(self.pipeline.lacks_outputs, self.pipeline.stages_of(name, "train_")))
        ]
        if not lacking:
            return ""
        time = duration([self._minutes(name, 1 + self._more_seeds(name)) for name in lacking])
        return (
            f"Without a target, this retrains {len(lacking)} system(s) whose committed results are"
            f" current, since their models are not here. That takes {time}. `{UPDATE}` keeps those"
            " results, and runs only what is stale."
        )

    def _plan(self, name: str, step: str = "train") -> Plan:
        return json.loads(self.pipeline.plan_texts[paths.plan(name, step).as_posix()])

    def _record(self, name: str) -> Record:
        return self.snapshot.json(paths.record(name, "run")) or {}

    def _more_seeds(self, name: str) -> int:
        return len(self._plan(name, "reseed")["seeds"])

    def _minutes(self, name: str, trainings: int) -> float | None:
        return planned_minutes(self._plan(name), self._record(name), self.sizes, trainings)

    def _reasons(self, changes: Iterable[Path | str]) -> list[Reason]:
        return [reason for change in changes for reason in self._explained(change)]

    def _why_of(self, stages: Iterable[str]) -> list[Reason]:
        return [reason for stage in stages for reason in self._why(stage)]

    def _explain(self, change: Path | str) -> Iterator[Reason]:
        if not isinstance(change, Path) or not change.is_relative_to(paths.PLANS):
            yield Reason(f"{change} has changed")
        elif change.name == "report.code":
            yield Reason("the report's code or settings have changed")
        elif change.suffix == ".code":
            yield self.edits.reason([change.stem], paths.LOCK)
        elif change == paths.SENSES_PLAN:
            yield Reason("data.senses has changed, or whether any system has a first phase")
        elif change.stem == "combine":
            yield Reason(f"the members or weights of {change.parent.name} have changed")
        else:
            yield from self._explain_step(change.parent.name, change.stem)

    def _explain_step(self, name: str, step: str) -> Iterator[Reason]:
        record, committed = self._record(name), (paths.verified(name), paths.record(name, "run"))
        seeds = sorted(map(int, self.snapshot.json(paths.seed_predictions(name, "dev")) or ()))
        if "plan" not in record:
            yield NO_PLAN if record else NOT_RUN
        elif step == "reseed" and seeds != (wanted := self._plan(name, step)["seeds"]):
            yield Reason(f"its further seeds were {seeds}, and are {wanted}")
        elif step in ("reseed", *AFTER_TRAINING):
            yield self.edits.reason([step], *committed)
        else:
            yield from self._plan_reasons(record["plan"], self._plan(name), [step], *committed)

    def _plan_reasons(
        self, then: Plan, now: Plan, steps: list[str], evidence: Path, result: Path
    ) -> list[Reason]:
        """Beside another setting, code is named only if `verify` has not already cleared it."""
        reasons, modules = list(plan_reasons(then, now)), [*steps, f"systems/{now['family']}"]
        if reasons and then["code"] == now["code"]:
            return reasons
        if _all_verifiable(reasons):
            return [*reasons, self.edits.reason(modules, evidence, result)]
        edited = self.edits.reason(modules, evidence if (self.root / evidence).exists() else result)
        return [*reasons, edited] if edited.code else reasons

    def _judge_row(self, row: Row) -> StaleResult | None:
        pipeline, name = self.pipeline, row.name
        files = (self.root / paths.predictions(name, split) for split in paths.SCORED_SPLITS)
        scoring = [pipeline.outputs[file][0] for file in files if file in pipeline.outputs]
        behind = pipeline.with_ancestors(*scoring, *pipeline.stages_of(name, "analyse_"))
        if not (stale := list(filter(self._why, behind))):
            return None
        reasons = self._why_of(stale) if self._record(name) else [NOT_RUN]
        if parents := [parent for parent in row.parents if self._row(self.rows[parent])]:
            return _to_score(name, row.kind, [Reason(f"it is made from {', '.join(parents)}")])

        # A data stage whose code was edited is expected to give the same bytes as before.
        changing = [stage for stage in stale if not _all_verifiable(self._why(stage))]
        running = pipeline.with_makers({*stale, *pipeline.with_descendants(*changing)} & {*behind})

        def runs(*starts: str) -> bool:
            return bool(running.intersection(pipeline.stages_of(name, *starts)))

        trainings = 1 if runs(*TRAINING_STAGES) else 0
        if trainings or runs("reseed@"):
            trainings += self._more_seeds(name)
        if not trainings and not runs("predict_", "analyse_"):
            return _to_score(name, row.kind, reasons)
        minutes = self._minutes(name, trainings)
        found = StaleResult(
            name, row.kind, in_words(reasons), UPDATE, minutes, trainings > 0, minutes
        )
        return self._or_verify(found, reasons, paths.verified(name), self._plans(name))

    def _long(self, row: Row) -> StaleResult | None:
        name, inputs = row.name, finished_runs(self.root).get(row.name, {})
        own = self._reasons(changed_inputs(self.pipeline, inputs))
        if not (reasons := own + self._why_of(stale_makers(self.pipeline, inputs))):
            return None
        if not own and _all_verifiable(reasons):
            return _to_score(name, row.kind, reasons)
        minutes, command = self._minutes(name, 1 + self._more_seeds(name)), f"ambistory long {name}"
        found = StaleResult(name, row.kind, in_words(reasons), command, minutes, True, minutes)
        return self._or_verify(found, reasons, paths.verified(name), self._plans(name))

    def _sweep(self, run: Run) -> StaleResult | None:
        """Only one that has been made: the others are work to do, and no results."""
        made = finished_run(self.root, run.name)
        if not made or made["input_hash"] == run.input_hash:
            return None
        record, evidence = made["run"], paths.SWEEPS / run.name / paths.VERIFIED
        reasons = [NO_PLAN]
        if "plan" in record:
            steps, result = ["train", "predict"], evidence.with_name("dev.jsonl")
            reasons = self._plan_reasons(record["plan"], run.plan, steps, evidence, result)
        checksums = self.snapshot.params["data"]["sha256"]
        if record["data"] != run.data[0] or made["sha256"] != checksums:
            edits = [reason for reason in reasons if reason.code or not reason.verifiable]
            reasons = [Reason("the data have changed"), *edits]
        minutes = planned_minutes(run.plan, record, self.sizes, 1)
        found = StaleResult(run.name, "sweep", in_words(reasons), SWEEP, minutes, True, minutes)
        return self._or_verify(found, reasons, evidence, {SWEEP_STEP: run.input_hash})

    def _plans(self, name: str) -> dict[str, object]:
        files = (Path(path) for path in self.pipeline.plan_texts)
        return {f.stem: self._plan(name, f.stem) for f in files if f.parent == paths.PLANS / name}

    def _or_verify(
        self, found: StaleResult, reasons: list[Reason], evidence: Path, plans: Mapping[str, object]
    ) -> StaleResult:
        """With `verify` for its command, unless a rehearsal cannot help or has already differed."""
        if not _all_verifiable(reasons):
            return found
        if difference := known_difference(self.root / evidence, plans):
            return replace(found, reasons=[*found.reasons, f"`verify` found that {difference}"])
        return replace(found, command=VERIFY, minutes=REHEARSAL_MINUTES)
