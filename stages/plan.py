"""Print the plans as `check` would write them, or with `sweep`, the sweep's runs."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from .core.errors import run
from .core.files import digest, json_text
from .results.rows import Row, check_rows
from .workspace import paths
from .workspace.plans import Planner
from .workspace.settings import settings_of


def system_class(family: str) -> object:
    from .systems import store  # late, since remembered plans need none of it

    return store.system_class(family)


def plan_texts(planner: Planner) -> tuple[dict[str, str], dict[str, Row]]:
    """Each file of data/plans by its path, and the rows."""
    settings, plans = settings_of(planner.params), planner.plans()
    rows = check_rows(settings, planner.root)
    for name, ensemble in settings.combined.items():
        weights = ensemble.weights
        plans[paths.plan(name, "combine")] = {"members": rows[name].parents, "weights": weights}
    # The report also says which sweep runs are out of date, and any plan can decide that.
    shown = [
        list(plans.values()),
        planner.steps["predict"],
        list(rows.values()),
        settings.sweep.model_dump(),
    ]
    plans[paths.PLANS / "report.code"] = digest(shown)
    return {path.as_posix(): json_text(plan) for path, plan in plans.items()}, rows


def sweep_runs(planner: Planner) -> object:
    from .core.stories import data_hash, read_labelled
    from .workspace.sweeps import plan_sweep

    prepared = [paths.prepared(split) for split in ("train", "dev")]
    data = data_hash(*map(read_labelled, prepared)) if all(map(Path.is_file, prepared)) else None
    runs, left_out = plan_sweep(planner, system_class, data)
    return {"runs": [vars(run) for run in runs], "left_out": left_out}


def main(subject: str = "stages") -> None:
    with redirect_stdout(sys.stderr):  # a family may print as it is imported
        planner = Planner.of(Path(), system_class)
        planned = sweep_runs(planner) if subject == "sweep" else plan_texts(planner)[0]
    print(json.dumps(planned))


if __name__ == "__main__":
    run(main)
