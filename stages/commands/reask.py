"""`ambistory reask`"""

from argparse import Namespace
from pathlib import Path

from ..artifacts import artifacts_of
from ..core.errors import UserError
from ..systems.prompted import Prompted
from ..systems.store import create_system, system_class
from ..workspace import paths
from ..workspace.graph import Pipeline
from ..workspace.plans import Planner
from ..workspace.update import Updater


def main(arguments: Namespace) -> None:
    name, root = arguments.name, Path.cwd()
    planner = Planner.of(root, system_class)
    if name not in planner.params["families"].get("prompted", ()):
        raise UserError(f"{name} is not listed under `families.prompted`, so it asks no model")
    plan = planner.plan(name)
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
