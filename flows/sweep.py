"""Running a sweep's unfinished runs, for the nightly flow or on its own (`ambistory sweep`)."""

import math
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.futures import as_completed

from stages.core.errors import UserError
from stages.core.files import digest
from stages.runs.status import Status
from stages.workspace import paths
from stages.workspace.settings import read_settings
from stages.workspace.update import Updater

from .checkout import Checkout, committed_head, dvc_settings
from .experiments import Ledger, Pending, is_done
from .jobs import Job, log_to_stderr, start_job
from .server import prefect_server
from .tasks import cluster_options, finish, start, sweep_run


def pending_runs(updater: Updater, test: bool) -> tuple[list[Pending], int]:
    """The sweep's runs that are to do at the checkout's HEAD, and how many it has in all."""
    status = Status(updater.root)
    schedule = status.plans.schedule
    if schedule.sweep_error:
        raise UserError(schedule.sweep_error)
    for reason in schedule.left_out:
        (updater.log or log_to_stderr)(f"left out of the sweep: {reason}")
    runs = [run for run in schedule.runs if run.sweep]
    stages = {run.system: status.stages.of(run.system, "test") for run in runs}
    behind = status.pipeline.with_ancestors(*(stage for own in stages.values() for stage in own))
    updater.catch_up([stage for stage in behind if stage in status.stages.shared])
    status, pending = Status(updater.root), []
    for run in runs:
        if not is_done(status, status.store.sweep.get(run.name), test):
            read = status.pipeline.outside_inputs(stages[run.system])
            data = [status.pipeline.hash_of(p) for p in read if not p.is_relative_to(paths.PLANS)]
            pending.append(Pending(run, digest([run.name, status.plans.by_step(run.key), data])))
    return pending, len(runs)


@flow(name="sweep")
def sweep_flow(
    workspace: Path, runs: list[Pending], test: bool, minutes: float | None
) -> dict[str, str]:
    """Make the runs that the ledger lacks. Gives the cause of each failure, by run."""
    checkout, ledger = Checkout.of(workspace), Ledger(workspace)
    job, failures = start_job(checkout, read_settings(checkout.root).nightly), {}
    for run, started in _as_they_finish(job, ledger.fill(checkout.root, runs, test), test, minutes):
        state = finish(started)
        if not state.is_completed():
            failures[f"sweep {run.name}"] = str(state.message)
        elif finished := state.result():
            ledger.keep(run, finished)
    return failures


def _as_they_finish(
    job: Job, runs: list[Pending], test: bool, minutes: float | None
) -> Iterator[tuple[Pending, Any]]:
    """So that each run is kept at once, and a killed sweep loses only the one under way."""
    deadline = math.inf if minutes is None else time.time() + 60 * minutes
    # However little time there is and however slow the machine, the sweep gains one run.
    started = (
        (run, start(sweep_run, job, run, test, math.inf if minutes and i == 0 else deadline))
        for i, run in enumerate(runs)
    )
    if not job.bundle:
        yield from started
        return
    by_future: dict[Any, Pending] = {future: run for run, future in started}
    yield from ((by_future[future], future) for future in as_completed(list(by_future)))


def main(arguments: Namespace) -> None:
    workspace = Path.cwd()
    head = committed_head(workspace)
    settings = read_settings(workspace)
    remote, minutes = settings.nightly.dvc_remote, arguments.minutes
    test = arguments.test or settings.sweep.test
    with Checkout.of(workspace).held() as checkout, prefect_server(workspace, reuse=True):
        checkout.move_to(workspace, head)
        checkout.configure(dvc_settings(workspace, remote))
        runs, total = pending_runs(Updater(checkout.root, log_to_stderr, remote), test)
        if not total:
            raise UserError("params.yaml: the sweep has no run")
        try:
            with cluster_options(settings.nightly.dask_scheduler) as options:
                failures = sweep_flow.with_options(**options)(workspace, runs, test, minutes)
        finally:
            left = Ledger(workspace).fill(workspace, runs, test)
    print(f"{total - len(left)} of {total} runs are in reports/sweeps")
    if failures:
        raise UserError("\n".join(f"{name}: {cause}" for name, cause in failures.items()))
