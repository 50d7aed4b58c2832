"""Whether a result is current. DVC's `check`, the flows, every command and the report ask here."""

from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from ..core.errors import UserError, first_few
from ..core.manifest import MANIFEST, Manifest, read_manifest
from ..workspace import paths
from ..workspace.pipeline import Mismatch, Pipeline
from ..workspace.snapshot import Snapshot
from .evidence import evidence_file
from .locks import RowStages
from .plans import AFTER_TRAINING, Plans
from .reasons import Cause, Edits, Reason, altered_output, in_words, plan_reasons
from .results import OUTSIDE_KINDS, PUBLISHED, SCORED, Part, Result, Store, with_other_seeds

# The data stages read these to refuse a test set that is bad or copied, and make nothing of
# train or dev from them.
ABOUT_TEST = {
    "data.sha256.test",
    *(path.as_posix() for path in (paths.raw("test"), paths.prepared("test"))),
    *(path.as_posix() for path in (paths.VALIDATION, paths.SOURCES)),
}
NOT_RUN = Reason(Cause.PIPELINE, "it has not been run")
NO_PLAN = Reason(Cause.PIPELINE, "it has no plan of what made it")
NEW_PATHS = Reason(Cause.PIPELINE, "its stages read or write paths that dvc.lock does not have")
NO_LOCK = Reason(Cause.CODE, "it has no lock.json, which `verify` writes for an earlier result")
SHARED_PLANS = {
    paths.REPORT_PLAN: "the report's code or settings have changed",
    paths.WORDNET_PLAN: "WordNet has changed",
    paths.SENSES_PLAN: "data.senses or WordNet has changed, or whether there is a first phase",
}


class Status:
    """Compares results with a workspace as it is now. Make another after running a stage.

    `pipeline` spares opening that again. `just_reproduced` is for the last stage of a `dvc repro`,
    by when DVC has run every other that was stale.
    """

    def __init__(
        self, root: Path, pipeline: Pipeline | None = None, just_reproduced: bool = False
    ) -> None:
        self.root, self._pipeline = root.resolve(), pipeline
        self._just_reproduced = just_reproduced
        self.store, self._edits = Store.of(Snapshot(root=self.root)), Edits(self.root)
        self._known: dict[tuple[Result, Part], list[Reason]] = {}
        self._stage_reasons = cache(self._judge_stage)

    @cached_property
    def pipeline(self) -> Pipeline:
        """DVC's graph and lock."""
        return self._pipeline or Pipeline(self.root)

    @cached_property
    def plans(self) -> Plans:
        """What would be run now."""
        return Plans(self.pipeline.plan_texts)

    @cached_property
    def stages(self) -> RowStages:
        """The stages of each row."""
        return RowStages(self.pipeline, self.store.snapshot.params)

    @cached_property
    def report(self) -> Result:
        """The pages and the data's summaries, as a result that is made from the pipeline's rows."""
        rows = [row for row in self.store.rows.values() if row.kind != "long"]
        return Result("report", "report", self.store.snapshot, parents=tuple(rows))

    def __call__(self, result: Result, part: Part) -> list[Reason]:
        """Why one part of a result is not current. It is current if there is no reason."""
        if (result, part) not in self._known:
            if result.kind in OUTSIDE_KINDS:
                reasons = self._by_own_lock(result, part)
            else:
                reasons = [] if self._just_reproduced else self._by_dvc_lock(result, part)
            if reasons and not result.is_made and result.kind != "report":
                is_lost = any(reason.restoring for reason in reasons)
                reasons = reasons if is_lost else [self._not_run(reason) for reason in reasons]
            self._known[result, part] = reasons + self._from_parents(result, part)
        return self._known[result, part]

    def of_whole(self, result: Result) -> list[Reason]:
        """The reasons of all that a result has under reports/."""
        reasons = [reason for part in PUBLISHED for reason in self(result, part)]
        return list(dict.fromkeys(reasons))

    def stale_splits(self, result: Result) -> list[Part]:
        """The splits that a result has predictions for, and that are not current."""
        return [
            split
            for split in SCORED
            if self(result, split)
            and (
                result.snapshot.text(result.predictions_file(split))
                or any(reason.restoring for reason in self(result, split))
            )
        ]

    @cached_property
    def current(self) -> Store:
        """The store, with each stale part withheld, and each row with the seeds that it shares."""

        def shown(result: Result) -> Result:
            stale = frozenset(part for part in PUBLISHED if self(result, part))
            return replace(result, withheld=stale)

        sweep = {name: shown(run) for name, run in self.store.sweep.items()}
        rows = {
            n: with_other_seeds(shown(row), sweep.values()) for n, row in self.store.rows.items()
        }
        return Store(self.store.snapshot, rows, sweep)

    def require_current(self, name: str, split: str) -> Result:
        """A row that has current predictions of a split, or an error that says why it has none."""
        if split not in SCORED:
            raise UserError(f"the split must be dev or test, not {split!r}")
        row = self.store.row(name)
        for part in self.stale_splits(row):
            if part == split:
                why = first_few(in_words(self(row, part)), "; ")
                raise UserError(f"{name} is stale on {split} ({why}): see `ambistory status`")
        if split not in self.current.rows[name].predictions:
            raise UserError(f"{name} has no {split} predictions")
        return self.current.rows[name]

    @staticmethod
    def _not_run(reason: Reason) -> Reason:
        return replace(NOT_RUN, state=reason.state, stage=reason.stage)

    def _from_parents(self, result: Result, part: Part) -> list[Reason]:
        return [
            replace(reason, is_own=False, parent=parent.name)
            for parent in result.parents
            for reason in self(parent, part)
            if part in SCORED or result.kind == "report"
        ]

    def _by_dvc_lock(self, result: Result, part: Part) -> list[Reason]:
        if result.kind == "report":
            return [reason for stage in self.stages.shared for reason in self._stage_reasons(stage)]
        own = self.stages.of(result.name, part)
        mismatches = [(stage, found) for stage in own for found in self.pipeline.mismatches(stage)]
        return self._explain_own(result, part, mismatches) + self._of_data(own, part)

    def _by_own_lock(self, result: Result, part: Part) -> list[Reason]:
        """A run that has not been made, or a part of one, is work to do and no stale result."""
        if not (lock := result.lock):
            if not result.manifest:
                return []
            return [*self._explain_plan(result, result.manifest, "train"), NO_LOCK]
        if not (entry := lock.parts.get(part)):
            is_unrecorded = part in SCORED and result.snapshot.text(result.predictions_file(part))
            text = f"{result.predictions_file(part)} is not from the run that was recorded"
            return [Reason(Cause.OUTPUT, text)] if is_unrecorded else []
        mismatches = [
            ("", found)
            for found in self.pipeline.compare(entry)
            if found.now or found.kind == "output" or found.subject.startswith(str(paths.PLANS))
        ]  # a user's file that this clone lacks has not changed
        makers = [stage for path in entry.inputs for stage in self.pipeline.makers_of(path)]
        return self._explain_own(result, part, mismatches) + self._of_data(makers, part)

    def _of_data(self, stages: list[str], part: Part) -> list[Reason]:
        """The reasons of the shared stages that these follow from."""
        behind = self.pipeline.with_ancestors(*stages)
        return [
            replace(reason, is_own=False)
            for stage in behind
            if stage not in self.stages.owners
            for reason in self._stage_reasons(stage, part == "test")
        ]

    def _judge_stage(self, stage: str, with_test: bool = True) -> list[Reason]:
        return [
            replace(self._explain(found), state=found.now, stage=stage)
            for found in self.pipeline.mismatches(stage)
            if with_test or found.subject not in ABOUT_TEST
        ]

    def _explain(self, found: Mismatch) -> Reason:
        """For anything but the plan of one of a run's steps."""
        path = Path(found.subject)
        if found.kind == "stage":
            return Reason(Cause.PIPELINE, f"the stage {found.subject} has changed")
        if not found.recorded:
            return NEW_PATHS
        if found.kind == "output":
            if path.is_relative_to(paths.REPORTS):
                return altered_output(self.root, found.subject, found.recorded, not found.now)
            return Reason(Cause.OUTPUT, f"{path} is not the one that was recorded")
        if path in SHARED_PLANS:
            return Reason(Cause.INPUT, SHARED_PLANS[path])
        if path.parent == paths.PLANS:
            return self._edits.reason([path.stem], paths.LOCK)
        return Reason(Cause.INPUT, f"{found.subject} has changed")

    def _explain_own(
        self, result: Result, part: Part, mismatches: list[tuple[str, Mismatch]]
    ) -> list[Reason]:
        outputs = [found for _, found in mismatches if found.kind == "output"]
        altered = {found.subject for found in outputs if found.recorded}
        manifest, reasons = self._manifest(result, part, altered), []
        for stage, found in mismatches:
            if found.kind == "input" and Path(found.subject).parent == paths.PLANS / result.key:
                explained = self._explain_step(result, manifest, Path(found.subject).stem)
            elif (found.kind == "input" and found.subject in altered) or (
                part == "model" and self._is_on_the_way(found.subject, result)
            ):
                continue
            else:
                explained = [self._explain(found)]
            reasons += [replace(reason, state=found.now, stage=stage) for reason in explained]
        if part == "model" and manifest:  # it may be another branch's, which git does not take away
            differences = self._explain_plan(result, manifest, "train", name_code=False)
            reasons = [reason for reason in differences if reason.cause is Cause.INPUT] + reasons
        return reasons

    def _is_on_the_way(self, path: str, result: Result) -> bool:
        """Whether it is such as frozen states: made only for a model, from plans and data that
        are judged by themselves."""
        makers = {self.stages.owners.get(stage) for stage in self.pipeline.makers_of(path)}
        return makers == {result.name} and Path(path) != paths.model(result.name)

    def _manifest(self, result: Result, part: Part, altered: set[str]) -> Manifest | None:
        """The one to explain a changed plan by: the model's own, or else the committed one."""
        folder = self.root / paths.model(result.name)
        if part == "model" and (folder / MANIFEST).is_file():
            return read_manifest(folder)
        return None if result.record_file.as_posix() in altered else result.manifest

    def _explain_step(self, result: Result, manifest: Manifest | None, step: str) -> list[Reason]:
        """For one of a result's plans, which is not the one that it was made by."""
        if step == "combine":
            return [Reason(Cause.INPUT, f"the members or weights of {result.name} have changed")]
        if step == "data":
            return [Reason(Cause.INPUT, "the data that its overrides name have changed")]
        if not manifest or not self.plans.by_step(result.key):
            return [Reason(Cause.INPUT, "its plan has changed")]
        made, wanted = sorted(result.reseeded("dev")), self.plans.more_seeds(result.key)
        if step == "reseed" and made != wanted:
            text = f"its further seeds were {made}, and are {wanted}"
            return [Reason(Cause.INPUT, text, setting="seeds")]
        if manifest.plan and step in ("reseed", *AFTER_TRAINING):
            committed = evidence_file(result.name, result.kind), result.record_file
            return [self._edits.reason([step], *committed)]
        return self._explain_plan(result, manifest, step)

    def _explain_plan(
        self, result: Result, manifest: Manifest, step: str, name_code: bool = True
    ) -> list[Reason]:
        """Beside another setting, code is named only if `verify` has not already cleared it."""
        if not self.plans.by_step(result.key):
            return [Reason(Cause.INPUT, "params.yaml no longer asks for it")]
        run, now = self.plans.schedule.find(result.key), self.plans.training(result.key)
        reasons = list(plan_reasons(manifest, now, run.defaults if run else []))
        if not manifest.plan:
            return [*reasons, NO_PLAN]
        if not name_code or (reasons and manifest.plan.code == now.code):
            return reasons
        modules, evidence = [step, f"systems/{now.family}"], evidence_file(result.name, result.kind)
        if all(reason.cause is Cause.CODE for reason in reasons):
            return [*reasons, self._edits.reason(modules, evidence, result.record_file)]
        since = evidence if (self.root / evidence).exists() else result.record_file
        edits = self._edits.reason(modules, since)
        return [*reasons, edits] if edits.edited else reasons
