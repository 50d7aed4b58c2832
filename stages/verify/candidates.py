"""The results that are stale through nothing but code or libraries."""

from dataclasses import dataclass
from pathlib import Path

from ..core.files import json_text
from ..core.manifest import Manifest, Plan
from ..core.params import Params
from ..runs.evidence import evidence_file, kept_plans
from ..runs.plans import Planner, PlansByStep, named
from ..runs.remedies import is_rehearsable
from ..runs.results import Part, Result
from ..runs.status import Status
from ..systems.store import system_class
from ..workspace import paths
from ..workspace.pipeline import Pipeline, dvc_hash


@dataclass(frozen=True)
class Candidate:
    """A run to rehearse: a row with its further seeds, a long run, or one of the sweep's runs."""

    result: Result
    made_by: Plan  # its plan to train when it ran
    manifest: Manifest
    more_seeds: list[int]
    plan: Plan  # to train it today
    plans: PlansByStep  # today's, for each step that it ran
    recorded: dict[str, str | None]  # the hash of each of those when it ran, where that is known

    @property
    def system(self) -> str:
        """Its name in a rehearsal's params.yaml."""
        return self.result.key.replace(".", "-")

    @property
    def evidence_file(self) -> Path:
        """Where the rehearsal's findings go."""
        return evidence_file(self.result.name, self.result.kind)

    @property
    def files(self) -> list[str]:
        """The workspace's own files that it reads."""
        by_setting = named(self.plan.settings)
        return [
            *(by_setting[key] for key in self.plan.files if key in by_setting),
            *self.manifest.inputs,
        ]

    def block(self, settings: Params, reseeded: bool = True) -> Params:
        """Its block for params.yaml. The settings are whole, so that no profile adds to them."""
        block = {"family": self.plan.family, "profile": self.plan.profile, **settings}
        seeds = [settings["seed"], *self.more_seeds] if self.more_seeds and reseeded else None
        return block | {"seeds": seeds}

    def old_plans(self, planned: PlansByStep) -> PlansByStep | None:
        """Its own among what some commit planned for it, if those are the recorded ones."""
        old = {step: planned.get(step) for step in self.plans}
        found = plan_hashes(old)
        matches = all(was in (None, found[step]) for step, was in self.recorded.items())
        return old if matches else None


def plan_hashes(plans: PlansByStep) -> dict[str, str]:
    """DVC's hash of each plan's file, by step."""
    return {step: dvc_hash(json_text(plan).encode()) for step, plan in plans.items()}


def _recorded_plans(status: Status, result: Result) -> dict[str, str | None]:
    """By step. Test is left out, since it may have been scored with an earlier model."""
    parts: tuple[Part, ...] = ("dev", "analysis")
    if result.lock:
        entries = [result.lock.parts[part] for part in parts if part in result.lock.parts]
    else:
        stages = [stage for part in parts for stage in status.stages.of(result.name, part)]
        entries = list(map(status.pipeline.locked, stages))
    return {
        Path(path).stem: was
        for entry in entries
        for path, was in entry.inputs.items()
        if Path(path).parent == paths.PLANS / result.key and (was or result.lock)
    }


def candidates(root: Path) -> list[Candidate]:
    """Each run whose plans differ from the recorded ones in code or libraries alone."""
    planner = Planner(root, system_class)
    status, found = Status(root, Pipeline(root, planner.texts())), []
    for result in status.store.results:
        run, manifest = planner.schedule.find(result.key), result.manifest
        if not (run and manifest and manifest.plan and is_rehearsable(status, result)):
            continue
        seeds, recorded = sorted(result.reseeded("dev")), _recorded_plans(status, result)
        recorded.pop("data", None)  # which has no code, and so has not changed
        today = planner.plans_by_step(run.model_copy(update={"more_seeds": seeds}))
        plans = {step: plan for step, plan in today.items() if step in recorded}
        if plan_hashes(kept_plans(root, run.name, run.kind, plans)) != recorded:
            plan = planner.plan(run)
            found.append(Candidate(result, manifest.plan, manifest, seeds, plan, plans, recorded))
    return found
