"""The nightly flow: bring HEAD up to date, carry the sweep on, and leave a branch to review."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from prefect import flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from .checkout import Checkout, dvc_settings, own_checkout
from .experiments import Ledger, plan, targets
from .graph import Pipeline
from .jobs import share, start_job
from .processes import output
from .settings import Nightly, read_settings
from .summary import summarise
from .sweep import sweep_flow
from .tasks import cluster_options, finish, stage, start
from .update import Updater


def run_stages(checkout: Checkout, settings: Nightly) -> dict[str, str]:
    """One task per DVC stage. Returns the cause of each failure, by stage."""
    pipeline, job = Pipeline(checkout.root), start_job(checkout, settings)
    maybe_stale = pipeline.with_descendants(*filter(pipeline.needs_running, pipeline.order))
    # A stage with no outputs is a check: nothing depends on it, yet nothing should outrun it.
    checks = [n for n in pipeline.order if not (pipeline.stages[n].outs or pipeline.upstream(n))]
    started = {name: start(stage, job, name, name in maybe_stale) for name in checks}
    for name in pipeline.order:
        if name not in checks:
            after = [started[other] for other in pipeline.upstream(name) or checks]
            started[name] = start(stage, job, name, name in maybe_stale, after=after)
    states = {name: finish(task) for name, task in started.items()}
    # Gathers what workers made, and whatever a rebuilt input made stale again.
    updater = Updater(checkout.root, get_run_logger().info, settings.dvc_remote)
    updater.catch_up([name for name, state in states.items() if state.is_completed()])
    return {n: str(s.message) for n, s in states.items() if s.is_failed() or s.is_crashed()}


@flow(name="stages")
def stages_flow(workspace: Path) -> dict[str, str]:
    checkout = Checkout.of(workspace)
    return run_stages(checkout, read_settings(checkout.root).nightly)


def new_branch(workspace: Path, timezone: str) -> str:
    """Today's name, numbered if an earlier run has taken it."""
    today = f"nightly/{datetime.now(ZoneInfo(timezone)).date()}"
    taken = output("git", "branch", "--list", "--format=%(refname:short)", cwd=workspace).split()
    names = (today if n == 1 else f"{today}-{n}" for n in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def publish(checkout: Checkout, workspace: Path, branch: str, message: str) -> None:
    refspec = f"{checkout.commit_results(message)}:refs/heads/{branch}"
    fetch = ("git", "fetch", "--quiet", "--no-write-fetch-head", str(checkout.root), refspec)
    output(*fetch, cwd=workspace)


@flow(name="ambistory")
def nightly() -> State[None]:
    workspace, log = Path.cwd(), get_run_logger().info
    head = output("git", "rev-parse", "HEAD", cwd=workspace)
    with own_checkout(workspace) as checkout:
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
            publish(checkout, workspace, branch, "Update the results")
            pipeline = Pipeline(checkout.root)
            blocked = pipeline.with_descendants(*failures)
            if night.sweep_minutes and not {"check", *targets(settings.sweep.system)} & {*blocked}:
                failures |= sweep_flow.with_options(**options)(workspace, night.sweep_minutes)
                Ledger(workspace).fill(checkout.root, plan(pipeline, settings.sweep))
                if "report" not in blocked:
                    updater.catch_up(["report"])
                    share(updater, ["report"])
                publish(checkout, workspace, branch, "Add the sweep's finished runs")
        summary, problems = summarise(checkout, workspace, branch, night, failures)
    create_markdown_artifact(summary, key="nightly-summary", description=f"Results on {branch}")
    if night.git_remote:
        output("git", "push", "--quiet", "--", night.git_remote, branch, cwd=workspace)
    return Failed(message="\n".join(problems)) if problems else Completed(message=f"See {branch}")
