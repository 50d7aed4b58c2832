"""A sweep's runs, each with a hash of its plan."""

import json
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..core.errors import UserError
from ..core.files import digest
from ..core.params import Params
from . import paths
from .evidence import SWEEP_STEP, kept_plans
from .groups import Training
from .memo import remembered_hash
from .plans import Plan, Planner, current_plans
from .resolving import SystemClass, resolve
from .settings import Sweep, settings_of


@dataclass(frozen=True)
class Run:
    system: str
    setting: str
    seed: int
    common: list[str]  # those of `sweep.common` that change a plan
    overrides: list[str]
    conditions: str  # a hash of the plan and data beneath the overrides
    input_hash: str  # and with them
    options: list[str]  # all that `dvc exp run` is to set
    plan: Plan  # to train it, under today's code and libraries
    data: list[object]  # hashes of the rows and files that it trains on

    @property
    def name(self) -> str:
        return run_name(self.setting, self.seed)


def run_name(setting: str, seed: int) -> str:
    return f"{setting}-seed{seed}"


def sweep_label(run: str) -> str:
    """How a message names a run, apart from the rows."""
    return f"the sweep's {run}"


def _run_digest(plan: object, predicting: object, data: list[object]) -> str:
    return digest([plan, predicting, *data])


def input_hash(setting: str, plan: object, predicting: object, data: list[object]) -> str:
    """Of all that makes a run: its plans to train and to predict, and its data."""
    return digest([setting, _run_digest(plan, predicting, data)])


def finished_run(root: Path, name: str) -> Params | None:
    """The settings.json of a run that is in reports/sweeps."""
    file = root / paths.SWEEPS / name / "settings.json"
    return json.loads(file.read_bytes()) if file.is_file() else None


def listed_runs(sweep: Sweep) -> list[tuple[str, str, int]]:
    """(setting, system, seed), with every setting's first seed before any second one."""
    turns = [
        (turn, name != sweep.reference, (name, setting.system or sweep.system, seed))
        for name, setting in sweep.settings.items()
        for turn, seed in enumerate(dict.fromkeys(setting.seeds or sweep.seeds))
    ]
    return [run for *_, run in sorted(turns, key=lambda item: item[:2])]


def _overridden(params: Params, overrides: tuple[str, ...]) -> Params:
    from dvc.exceptions import DvcException
    from dvc.utils.hydra import apply_overrides

    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch) / "params.json").write_text(json.dumps(params, default=str))
        try:
            apply_overrides(file, list(overrides))
        except DvcException as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            raise UserError(f"params.yaml: the sweep cannot be applied: {cause}") from None
        return json.loads(file.read_bytes())


def _rows_last_used(root: Path, sweep: Sweep) -> str | None:
    finished = (finished_run(root, run_name(name, seed)) for name, _, seed in listed_runs(sweep))
    return next((run["run"]["data"] for run in finished if run), None)


def plan_sweep(
    planner: Planner, system_class: SystemClass, rows: str | None
) -> tuple[list[Run], list[str]]:
    """The runs, and why any other was left out.

    `rows` is the hash of the prepared rows. It is None on a clone, where missing is not changed.
    """
    root, sweep = planner.root, settings_of(planner.params).sweep
    rows, predicting = rows or _rows_last_used(root, sweep), planner.steps["predict"]["code"]

    @cache
    def inputs_of(system: str) -> dict[str, str]:
        return Training(root, system, planner.systems[system]["family"]).own_inputs()

    @cache
    def planned(system: str, *overrides: str) -> tuple[Plan, list[object]]:
        params = _overridden(planner.params, overrides)
        plan = planner.plan(system, system=resolve(params, system, system_class))
        extras = [path for path in params["data"]["extra_train"] if (root / path).is_file()]
        sources = params["data"]["sha256"], [remembered_hash(root, path) for path in extras]
        return plan, [rows, sources, inputs_of(system)]

    def hashed(system: str, *overrides: str) -> str:
        plan, data = planned(system, *overrides)
        return _run_digest(plan, predicting, data)

    def options(system: str, seed: int, overrides: list[str]) -> list[str]:
        # A system's own `seeds` would outrank the run's.
        seeded = "seed" in planner.systems[system]["settings"]
        return [*overrides, f"seed={seed}", *[f"++systems.{system}.seeds=[{seed}]"] * seeded]

    def plan_of(system: str, seed: int, overrides: list[str]) -> str:
        return hashed(system, *options(system, seed, overrides))

    listed, left_out, commons = listed_runs(sweep), [], {}
    for system in dict.fromkeys(system for _, system, _ in listed):
        if system not in planner.params["systems"]:
            left_out.append(f"{system} is not a system")
            continue
        commons[system] = common = list(sweep.common)
        own = [(seed, sweep.settings[name].set) for name, other, seed in listed if other == system]
        for entry in sweep.common:
            without = [other for other in common if other != entry]
            if all(
                plan_of(system, seed, common + more) == plan_of(system, seed, without + more)
                for seed, more in own
            ):
                common.remove(entry)
                left_out.append(f"{entry} in sweep.common changes no plan of {system}")

    runs: dict[str, Run] = {}
    references = {system: sweep.settings[n].set for n, system, _ in listed if n == sweep.reference}
    for name, system, seed in (run for run in listed if run[1] in commons):
        common, overrides = commons[system], sweep.settings[name].set
        plan, reference = plan_of(system, seed, common + overrides), references.get(system, [])
        compared = name != sweep.reference and (system in references or overrides)
        if plan in runs or (compared and plan == plan_of(system, seed, common + reference)):
            left_out.append(f"{run_name(name, seed)} changes no plan of {system}")
            continue
        chosen = options(system, seed, common + overrides)
        training, data = planned(system, *chosen)
        today = {SWEEP_STEP: input_hash(name, training, predicting, data)}
        kept = kept_plans(root / paths.SWEEPS / run_name(name, seed) / paths.VERIFIED, today)
        hashes = hashed(system, *common), str(kept[SWEEP_STEP])
        runs[plan] = Run(system, name, seed, common, overrides, *hashes, chosen, training, data)
    return list(runs.values()), left_out


def planned_runs(root: Path) -> tuple[list[Run], list[str]]:
    """The runs, and why any other was left out."""
    planned = current_plans(root, "sweep")
    return [Run(**run) for run in planned["runs"]], planned["left_out"]
