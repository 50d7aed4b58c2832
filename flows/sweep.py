"""Running a sweep's unfinished runs, for the nightly flow or on its own (`ambistory sweep`)."""

import math
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.futures import as_completed

from .checkout import Checkout, dvc_settings, own_checkout
from .experiments import Ledger, Run, plan, shared_inputs
from .graph import Pipeline
from .jobs import Job, log_to_stderr, start_job
from .processes import FlowError, output
from .server import prefect_server
from .settings import read_settings
from .tasks import cluster_options, finish, start, sweep_run
from .update import Updater


@flow(name="sweep")
def sweep_flow(workspace: Path, minutes: float | None) -> dict[str, str]:
    """Returns the cause of each failed run, by name."""
    checkout = Checkout.of(workspace)
    settings, ledger = read_settings(checkout.root), Ledger(workspace)
    runs = ledger.fill(checkout.root, plan(Pipeline(checkout.root), settings.sweep))
    job = start_job(checkout, settings.nightly)
    failures = {}
    for run, started in _as_they_finish(job, runs, minutes):
        state = finish(started)
        if not state.is_completed():
            failures[f"sweep {run.name}"] = str(state.message)
        elif finished := state.result():
            ledger.keep(finished)
    return failures


def _as_they_finish(job: Job, runs: list[Run], minutes: float | None) -> Iterator[tuple[Run, Any]]:
    """So that each run is kept at once, and a killed sweep loses only the one under way."""
    deadline = math.inf if minutes is None else time.time() + 60 * minutes
    # However little time there is and however slow the machine, the sweep gains one run.
    started = (
        (run, start(sweep_run, job, run, math.inf if minutes and i == 0 else deadline))
        for i, run in enumerate(runs)
    )
    if not job.bundle:
        yield from started
        return
    by_future: dict[Any, Run] = {future: run for run, future in started}
    yield from ((by_future[future], future) for future in as_completed(list(by_future)))


def main(arguments: Namespace) -> None:
    workspace = Path.cwd()
    if output("git", "status", "--porcelain", "params.yaml", "dvc.yaml", "stages", cwd=workspace):
        raise FlowError("a sweep runs the committed HEAD: commit params.yaml and your code first")
    settings = read_settings(workspace)
    remote, minutes = settings.nightly.dvc_remote, arguments.minutes
    with own_checkout(workspace) as checkout, prefect_server(workspace, reuse=True):
        head = output("git", "rev-parse", "HEAD", cwd=workspace)
        checkout.move_to(workspace, head)
        checkout.configure(dvc_settings(workspace, remote))
        inputs = shared_inputs(Pipeline(checkout.root), settings.sweep)
        Updater(checkout.root, log_to_stderr, remote).catch_up(inputs)
        runs = plan(Pipeline(checkout.root), settings.sweep)
        try:
            with cluster_options(settings.nightly.dask_scheduler) as options:
                failures = sweep_flow.with_options(**options)(workspace, minutes)
        finally:
            left = Ledger(workspace).fill(workspace, runs)
    print(f"{len(runs) - len(left)} of {len(runs)} runs are in reports/sweeps")
    if failures:
        raise FlowError("\n".join(f"{name}: {cause}" for name, cause in failures.items()))
