"""Train one system on train, choosing its checkpoint on dev."""

from pathlib import Path

from .artifacts import artifacts_of, read_plan
from .core.errors import run, warn
from .core.manifest import Plan
from .core.stories import data_hash, read_labelled
from .systems.store import create_system, save_system
from .workspace import paths
from .workspace.groups import own_inputs


def train(name: str, plan: Plan, folder: Path) -> None:
    """Train a system by a plan, and save it in a folder."""
    system = create_system(name, plan, artifacts_of(Path(), name, plan))
    if plan.profile == "cpu" and system.provenance().get("device") == "cuda":
        warn("this is the reduced `cpu` profile; with a GPU, `make paper` runs the papers' own")
    rows = [read_labelled(paths.prepared(split)) for split in paths.TRAINING_SPLITS]
    inputs = own_inputs(Path(), name, plan.family)
    made_from = {"profile": plan.profile, "data": data_hash(*rows), "inputs": inputs}
    save_system(system, folder, plan, made_from | system.fit(*rows))


def main(name: str) -> None:
    train(name, read_plan(name, "train"), paths.model(name))


if __name__ == "__main__":
    run(main)
