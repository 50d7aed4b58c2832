"""`ambistory reask`"""

from argparse import Namespace
from pathlib import Path

from ..artifacts import artifacts_of
from ..core.errors import UserError
from ..runs.plans import Planner
from ..systems.prompted import Prompted
from ..systems.store import create_system, system_class
from ..workspace import paths
from ..workspace.pipeline import Pipeline
from ..workspace.update import Updater


def main(arguments: Namespace) -> None:
    name, root = arguments.name, Path.cwd()
    planner = Planner(root, system_class)
    run = planner.schedule.find(name)
    if not run or name not in planner.settings.families.get("prompted", ()):
        raise UserError(f"{name} is not listed under `families.prompted`, so it asks no model")
    plan = planner.plan(run)
    system = create_system(name, plan, artifacts_of(root, name, plan))
    assert isinstance(system, Prompted)
    system.forget_replies()
    # Test is asked again too if it had been, or it would keep the other model's ratings.
    splits = ["dev", "test"] if paths.predictions(name, "test").is_file() else ["dev"]
    updater = Updater(root)
    updater.provide("prepare")
    asking = [f"train_prompted@{name}", f"reseed@{name}", *(f"predict_{s}@{name}" for s in splits)]
    updater.run(Pipeline(root), asking, force=True)
    updater.catch_up(Pipeline(root).with_ancestors(*(f"score_{s}@{name}" for s in splits)))
    print(f"{name} has new {' and '.join(splits)} predictions: run `ambistory update`")
