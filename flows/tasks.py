"""Prefect's tasks, and starting them here or on a Dask cluster. Prefect caches nothing."""

import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.futures import PrefectFuture
from prefect.logging.handlers import APILogHandler

from stages.core.errors import DOWNLOAD_FAILED, UserError
from stages.workspace.pipeline import Pipeline
from stages.workspace.processes import kill_running

from .experiments import Finished, Pending, execute
from .jobs import Job, share, workplace

RETRY_SECONDS = [5.0, 20.0, 60.0]
Started = State[Any] | PrefectFuture[Any]


def is_failed_download(_task: object, _run: object, state: State[Any]) -> bool:
    """Whether to retry a task. Bad data and a wrong checksum would only fail again."""
    return f"error: {DOWNLOAD_FAILED}" in str(state.message)


@task(
    cache_policy=NO_CACHE,
    task_run_name="{name}",
    retries=len(RETRY_SECONDS),
    retry_delay_seconds=RETRY_SECONDS,
    retry_condition_fn=is_failed_download,
)
def stage(job: Job, name: str, maybe_stale: bool) -> None:
    """Bring one DVC stage up to date."""
    log = get_run_logger().info
    if not maybe_stale:
        log(f"{name} is up to date")
        return
    with workplace(job, log) as updater:
        # A worker first restores, from the remote, what other workers made for this stage.
        pipeline = Pipeline(updater.root)
        needed = pipeline.with_ancestors(name) if job.bundle else [name]
        if any(map(pipeline.needs_running, needed[:-1])):
            updater.catch_up(needed)
        elif pipeline.needs_running(name):  # the flow looks at everything again when all are done
            updater.run(pipeline, [name])
        share(updater, needed)
    log(f"{name} is done")


@task(cache_policy=NO_CACHE, task_run_name="sweep {run.name}")
def sweep_run(job: Job, run: Pending, test: bool, deadline: float) -> Finished | None:
    """Make one run of the sweep, unless the deadline has passed."""
    log = get_run_logger().info
    with workplace(job, log) as updater:
        if time.time() >= deadline:
            log("out of time: left for the next run")
            return None
        return execute(run, test, updater)


def start(work: Any, job: Job, *arguments: object, after: Sequence[Started] = ()) -> Started:
    """Start a task. On one machine it runs at once in the main thread, so a cancel reaches it."""
    if job.bundle:
        return work.submit(job, *arguments, wait_for=after)
    return work(job, *arguments, wait_for=after, return_state=True)


def finish(started: Started) -> State[Any]:
    """Wait for a task, and give its final state."""
    if isinstance(started, State):
        return started
    started.wait()
    return started.state


@contextmanager
def cluster_options(address: str) -> Iterator[dict[str, Any]]:
    """Flow options that send its tasks to a Dask scheduler; none without an address."""
    if not address:
        yield {}
        return
    try:
        from distributed import Client
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise UserError('a cluster needs the dask extra: pip install ".[dask]"') from None
    with Client(address, set_as_default=False) as client, tempfile.TemporaryDirectory() as scratch:
        for package in ("stages", "flows"):
            root = Path(__file__).parent.parent
            client.upload_file(shutil.make_archive(f"{scratch}/{package}", "zip", root, package))
        try:
            yield {"task_runner": DaskTaskRunner(address=address)}
        finally:
            client.run(kill_running)  # Dask cannot stop a task that has started
            client.run(APILogHandler.aflush)  # workers outlive the server that their logs are for
