"""The nightly flow: bring HEAD up to date, carry the sweep on, and leave a branch to review."""

from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from stages.core.errors import UserError
from stages.workspace.git import git
from stages.workspace.pipeline import CHECK, Pipeline
from stages.workspace.settings import Nightly, Settings, read_settings
from stages.workspace.update import Updater

from .checkout import Checkout, dvc_settings
from .experiments import Ledger
from .jobs import share, start_job
from .summary import summarise
from .sweep import pending_runs, sweep_flow
from .tasks import Started, cluster_options, finish, stage, start


def run_stages(checkout: Checkout, settings: Nightly) -> dict[str, str]:
    """One task per DVC stage. Returns the cause of each failure, by stage."""
    pipeline, job = Pipeline(checkout.root), start_job(checkout, settings)
    try:
        due = set(filter(pipeline.needs_running, pipeline.order))
    except UserError as error:  # no plan can be made
        return {CHECK: str(error)}
    # What follows from `check` was judged by the plans that it is about to write.
    maybe_stale = {*pipeline.with_descendants(*due - {CHECK}), *due}
    started: dict[str, Started] = {}
    for name in pipeline.order:
        after = [started[other] for other in pipeline.upstream(name)]
        started[name] = start(stage, job, name, name in maybe_stale, after=after)
    states = {name: finish(task) for name, task in started.items()}
    # Gathers what workers made, and whatever a rebuilt input made stale again.
    updater = Updater(checkout.root, get_run_logger().info, settings.dvc_remote)
    updater.catch_up([name for name, state in states.items() if state.is_completed()])
    return {n: str(s.message) for n, s in states.items() if s.is_failed() or s.is_crashed()}


@flow(name="stages")
def stages_flow(workspace: Path) -> dict[str, str]:
    """`run_stages` as a subflow, so that it can have a cluster's task runner."""
    checkout = Checkout.of(workspace)
    return run_stages(checkout, read_settings(checkout.root).nightly)


def new_branch(workspace: Path, timezone: str) -> str:
    """Today's name, numbered if an earlier run has taken it."""
    today = f"nightly/{datetime.now(ZoneInfo(timezone)).date()}"
    taken = git(workspace, "branch", "--list", "--format=%(refname:short)").split()
    names = (today if n == 1 else f"{today}-{n}" for n in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def publish(checkout: Checkout, workspace: Path, start: str, branch: str, message: str) -> bool:
    """Commit the results to a branch of the workspace. False for a night that changed nothing."""
    if (commit := checkout.commit_results(message)) != start:
        refspec = f"{commit}:refs/heads/{branch}"
        git(workspace, "fetch", "--quiet", "--no-write-fetch-head", str(checkout.root), refspec)
    return commit != start


def carry_sweep_on(
    workspace: Path,
    updater: Updater,
    settings: Settings,
    blocked: list[str],
    options: dict[str, Any],
) -> dict[str, str]:
    """Make more of the sweep's runs, and rebuild the report. Gives each failure's cause, by run."""
    test, minutes = settings.sweep.test, settings.nightly.sweep_minutes
    try:
        pending, _ = pending_runs(updater, test)
    except UserError as error:
        return {"the sweep": str(error)}
    runs = [one for one in pending if f"score_dev@{one.run.system}" not in blocked]
    failures = sweep_flow.with_options(**options)(workspace, runs, test, minutes)
    Ledger(workspace).fill(updater.root, runs, test)
    if "report" not in blocked:
        updater.catch_up(["report"])
        share(updater, ["report"])
    return failures


@flow(name="ambistory")
def nightly() -> State[None]:
    """Update the results at HEAD, carry the sweep on, and leave a branch and a summary."""
    workspace, log = Path.cwd(), get_run_logger().info
    head = git(workspace, "rev-parse", "HEAD")
    with Checkout.of(workspace).held() as checkout:
        checkout.move_to(workspace, head)
        settings = read_settings(checkout.root)
        night = settings.nightly
        checkout.configure(dvc_settings(workspace, night.dvc_remote))
        branch = new_branch(workspace, night.timezone)
        updater = Updater(checkout.root, log, night.dvc_remote)
        with cluster_options(night.dask_scheduler) as options:
            # A flow's task runner is fixed when it starts, so a cluster's tasks need a subflow.
            failures = (
                stages_flow.with_options(**options)(workspace)
                if options
                else run_stages(checkout, night)
            )
            changed = publish(checkout, workspace, head, branch, "Update the results")
            blocked = Pipeline(checkout.root).with_descendants(*failures)
            if night.sweep_minutes and "prepare" not in blocked:
                failures |= carry_sweep_on(workspace, updater, settings, blocked, options)
                changed = publish(
                    checkout, workspace, head, branch, "Add the sweep's finished runs"
                )
        summary, problems = summarise(
            checkout, workspace, branch if changed else None, night, failures
        )
    outcome = f"Results are on {branch}" if changed else "Nothing changed"
    create_markdown_artifact(summary, key="nightly-summary", description=outcome)
    if changed and night.git_remote:
        git(workspace, "push", "--quiet", "--", night.git_remote, branch)
    return Failed(message="\n".join(problems)) if problems else Completed(message=outcome)
