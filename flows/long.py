"""`ambistory long`: each long run as a DVC experiment, in which it is an ordinary system."""

import shutil
from argparse import Namespace
from pathlib import Path

from stages.core.errors import UserError
from stages.core.files import digest, staged
from stages.runs.locks import RowStages
from stages.runs.plans import Plans
from stages.runs.pruning import add_placeholders
from stages.runs.results import Part, Result
from stages.runs.run import Run
from stages.runs.status import Status
from stages.workspace import paths
from stages.workspace.pipeline import Pipeline, current_plans
from stages.workspace.settings import editing_params, read_params, read_settings
from stages.workspace.update import Updater

from .checkout import Checkout, committed_head, dvc_settings
from .experiments import experiment, is_done, keep_experiment, splits_of, with_lock, write_files
from .jobs import log_to_stderr


def make_ordinary(root: Path, run: Run) -> None:
    """Move a long run among the systems in a checkout's params.yaml, so that DVC has its stages."""
    with editing_params(root) as params:
        if run.settings.get("first_phase"):
            params["primed"].append(run.name)
        params["families"].setdefault(run.family, []).append(run.name)
        params["systems"][run.name] = params["long"].pop(run.name)


def make(updater: Updater, name: str, test: bool, workspace: Path) -> None:
    """Make a long run in a checkout, and give the workspace its results, lock and model."""
    root, plans = updater.root, Plans(current_plans(updater.root))
    run = plans.schedule.find(name)
    assert run
    make_ordinary(root, run)
    params = read_params(root)
    stages = RowStages(Pipeline(root), params)
    parts: list[Part] = [*splits_of(test), "analysis"]
    targets = list(dict.fromkeys(stage for part in parts for stage in stages.of(name, part)))
    label = digest([plans.by_step(name), params["data"]])[:6]
    with experiment(updater, f"{name}-{label}", targets) as packed:
        stages = RowStages(Pipeline(root), params)
        by_part: dict[Part, dict[Path, bytes]] = {"model": {}}
        for part in parts:
            written = map(stages.pipeline.committed_outputs, stages.of(name, part))
            by_part[part] = {
                file: (root / file).read_bytes() for files in written for file in files
            }
        files = with_lock(stages, run, plans, by_part, paths.record(name, "lock"))
        with staged(workspace / paths.model(name)) as draft:
            shutil.copytree(root / paths.model(name), draft, copy_function=shutil.copyfile)
    keep_experiment(workspace, packed)
    write_files(workspace, files, paths.results(name))
    add_placeholders(workspace, read_settings(workspace))


def has_model(status: Status, result: Result) -> bool:
    """Whether the workspace holds the model that a long run's lock records."""
    return bool(result.lock and "model" in result.lock.parts) and not status(result, "model")


def main(arguments: Namespace) -> None:
    workspace = Path.cwd()
    settings, head = read_settings(workspace), committed_head(workspace)
    if not settings.long:
        raise UserError("params.yaml has no system under `long`")
    if unknown := [name for name in arguments.names if name not in settings.long]:
        raise UserError(f"{unknown[0]} is not under `long`, which has {', '.join(settings.long)}")
    remote = settings.nightly.dvc_remote
    for name in arguments.names or settings.long:
        # A checkout for each, so that hours of training hold up no other run.
        with Checkout.of(workspace, "long", name).held() as checkout:
            status = Status(workspace)
            result = status.store.row(name)
            if is_done(status, result, arguments.test) and (
                not arguments.wants_model or has_model(status, result)
            ):
                print(f"{name} is up to date")
                continue
            checkout.move_to(workspace, head)
            checkout.configure(dvc_settings(workspace, remote))
            test = arguments.test or is_done(status, result, test=True)  # which it must not lose
            make(Updater(checkout.root, log_to_stderr, remote), name, test, workspace)
        print(f"{name} is in reports/: `ambistory update` adds it to the report")
