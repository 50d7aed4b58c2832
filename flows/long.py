"""`ambistory long`: each long run as a DVC experiment, in which it is an ordinary system."""

from argparse import Namespace
from pathlib import Path

from stages.core.errors import UserError
from stages.core.files import digest, json_text, write_text
from stages.workspace import paths
from stages.workspace.graph import Pipeline
from stages.workspace.leftovers import delete
from stages.workspace.long import finished_runs, inputs_of, make_ordinary, out_of_date
from stages.workspace.settings import read_settings
from stages.workspace.update import Updater

from .checkout import Checkout, committed_head, dvc_settings
from .experiments import experiment, keep_experiment, splits_of
from .jobs import log_to_stderr


def run_in(updater: Updater, name: str, test: bool) -> tuple[dict[Path, str], bytes]:
    """The row's files for reports/, and the experiment."""
    make_ordinary(updater.root, name)
    pipeline = Pipeline(updater.root)
    stages = [
        stage for stage in pipeline.stages_of(name) if test or not stage.endswith(f"_test@{name}")
    ]
    label = f"{name}-{digest(inputs_of(pipeline, stages))[:6]}"
    with experiment(updater, label, stages) as packed:
        made = [file for stage in stages for file in pipeline.committed_outputs(stage)]
        files = {file: (updater.root / file).read_text(encoding="utf-8") for file in made}
        inputs = inputs_of(Pipeline(updater.root), stages)
    return files | {paths.record(name, "inputs"): json_text(inputs)}, packed


def is_done(workspace: Path, name: str, test: bool) -> bool:
    scored = all((workspace / paths.predictions(name, s)).is_file() for s in splits_of(test))
    return (
        scored and name in finished_runs(workspace) and name not in out_of_date(Pipeline(workspace))
    )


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
            if is_done(workspace, name, arguments.test):
                print(f"{name} is up to date")
                continue
            checkout.move_to(workspace, head)
            checkout.configure(dvc_settings(workspace, remote))
            updater = Updater(checkout.root, log_to_stderr, remote)
            files, packed = run_in(updater, name, arguments.test)
            keep_experiment(workspace, packed)
            delete(workspace, paths.results(name))
            for file, text in files.items():
                write_text(workspace / file, text)
        print(f"{name} is in reports/: `ambistory update` adds it to the report")
