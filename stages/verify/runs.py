"""The results that are stale through nothing but code or libraries."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError
from ..core.files import json_text
from ..core.params import Params, parse
from ..core.stories import data_hash, read_labelled
from ..results.reasons import plan_reasons
from ..results.rows import Record
from ..results.snapshot import Snapshot
from ..systems.store import system_class
from ..workspace import paths
from ..workspace.evidence import SWEEP_STEP, kept_plans, result_digest
from ..workspace.graph import Pipeline
from ..workspace.groups import Training
from ..workspace.long import finished_runs
from ..workspace.plans import Plan, Planner, named, plan_hash
from ..workspace.sweeps import Run, finished_run, input_hash, plan_sweep, sweep_label

Plans = dict[str, object]  # by step, in the order that the steps run


@dataclass(frozen=True)
class StaleRun:
    """A row with its further seeds, a long run, or one of the sweep's runs."""

    label: str  # as users know it
    system: str  # its name in a rehearsal's params.yaml
    record: Record
    result: str  # see `result_digest`
    record_file: Path
    more_seeds: list[int]
    plan: Plan  # to train it today
    plans: Plans  # today's, for each step that it ran
    recorded: dict[str, str]  # the hash of each of those when it ran
    sweep: Run | None = None

    @property
    def evidence_file(self) -> Path:
        return self.record_file.with_name(paths.VERIFIED)

    @property
    def libraries(self) -> dict[str, str | None]:
        """Those that made it."""
        return dict(self.record["plan"]["libraries"])

    @property
    def files(self) -> list[str]:
        """The workspace's own that it reads."""
        by_setting = named(self.plan["settings"])
        return [*(by_setting[key] for key in self.plan["files"]), *self.record.get("inputs", ())]

    def block(self, settings: Params, reseeded: bool = True) -> Params:
        """For params.yaml. The settings are whole, so that no profile adds to them."""
        block = {"family": self.plan["family"], "profile": self.plan["profile"], **settings}
        seeds = [settings["seed"], *self.more_seeds] if self.more_seeds and reseeded else None
        return block | {"seeds": seeds}

    def made_by(self, planned: Plans) -> Plans | None:
        """Its old plans, if the code that planned these is what made it."""
        if self.sweep:
            then = input_hash(
                self.sweep.setting, planned["train"], planned["predict"], self.sweep.data
            )
            return {SWEEP_STEP: then} if then == self.recorded[SWEEP_STEP] else None
        old = {step: planned.get(step) for step in self.plans}
        return old if _hashes(old) == self.recorded else None


def _hashes(plans: Plans) -> dict[str, str]:
    return {step: plan_hash(json_text(plan)) for step, plan in plans.items()}


def _same_but_for_code(record: Record, plan: Plan) -> bool:
    """A setting that came with the new code must have its default, which the old plan then gets."""
    if "plan" not in record or not all(r.verifiable for r in plan_reasons(record["plan"], plan)):
        return False
    config = system_class(plan["family"]).Config
    try:
        then = parse(config, record["plan"]["settings"], record["name"], from_json=True)
    except UserError:
        return False
    return bool(then.model_dump(mode="json") == plan["settings"])


def _locked_plans(pipeline: Pipeline, name: str) -> dict[str, str | None]:
    """By path. Test is left out, since it may have been scored with an earlier model."""
    stages = (pipeline.stages[s] for s in pipeline.stages_of(name) if "_test@" not in s)
    return {dep.def_path: dep.hash_info.value for stage in stages for dep in stage.deps}


def _rows(planner: Planner, snapshot: Snapshot) -> Iterator[StaleRun]:
    root, pipeline, long = planner.root, Pipeline(planner.root), finished_runs(planner.root)
    for name, system in planner.systems.items():
        if not (record := snapshot.json(paths.record(name, "run"))):
            continue
        seeds = sorted(map(int, snapshot.json(paths.seed_predictions(name, "dev")) or ()))
        hashes = long.get(name) or _locked_plans(pipeline, name)
        today = planner.plans_by_step(name, system | {"more_seeds": seeds})
        recorded = {
            step: was for step in today if (was := hashes.get(paths.plan(name, step).as_posix()))
        }
        plans = {step: today[step] for step in recorded}
        inputs = Training(root, name, system["family"]).own_inputs()
        same_inputs = all(
            inputs.get(file, was) == was for file, was in record.get("inputs", {}).items()
        )
        if same_inputs and _hashes(kept_plans(root / paths.verified(name), plans)) != recorded:
            yield StaleRun(
                label=name,
                system=name,
                record=record,
                result=result_digest(record, snapshot.text(paths.predictions(name, "dev")) or ""),
                record_file=paths.record(name, "run"),
                more_seeds=seeds,
                plan=planner.plan(name),
                plans=plans,
                recorded=recorded,
            )


def _sweep_runs(planner: Planner, snapshot: Snapshot, rows: str) -> Iterator[StaleRun]:
    for run in plan_sweep(planner, system_class, rows)[0]:
        made, folder = finished_run(planner.root, run.name), paths.SWEEPS / run.name
        if made and made["input_hash"] != run.input_hash:
            predicting = planner.steps["predict"]["code"]
            yield StaleRun(
                label=sweep_label(run.name),
                system=f"sweep-{run.name}",
                record=made["run"],
                result=result_digest(made["run"], snapshot.text(folder / "dev.jsonl") or ""),
                record_file=folder / "settings.json",
                more_seeds=[],
                plan=run.plan,
                plans={SWEEP_STEP: input_hash(run.setting, run.plan, predicting, run.data)},
                recorded={SWEEP_STEP: made["input_hash"]},
                sweep=run,
            )


def stale_runs(root: Path) -> list[StaleRun]:
    """It needs data/prepared."""
    planner, snapshot = Planner.of(root, system_class), Snapshot(root=root)
    rows = data_hash(*(read_labelled(root / paths.prepared(s)) for s in ("train", "dev")))
    return [
        run
        for run in (*_rows(planner, snapshot), *_sweep_runs(planner, snapshot, rows))
        if run.record["data"] == rows and _same_but_for_code(run.record, run.plan)
    ]
