"""Train one system on train, choosing its checkpoint on dev."""

from pathlib import Path

from .artifacts import artifacts_of
from .core.errors import run, warn
from .core.stories import data_hash, read_labelled
from .record import publish_record
from .systems.store import create_system, save_system
from .workspace import paths
from .workspace.groups import Training
from .workspace.plans import Plan, read_plan


def train(name: str, plan: Plan, folder: Path) -> None:
    system = create_system(name, plan, artifacts_of(Path(), name, plan))
    if plan["profile"] == "cpu" and system.provenance().get("device") == "cuda":
        warn("this is the reduced `cpu` profile; with a GPU, `make paper` runs the papers' own")
    rows = [read_labelled(paths.prepared(split)) for split in ("train", "dev")]
    inputs = Training(Path(), name, plan["family"]).own_inputs()
    made_from = {"profile": plan["profile"], "data": data_hash(*rows), "inputs": inputs}
    save_system(system, folder, plan, made_from | system.fit(*rows))


def main(name: str) -> None:
    plan = read_plan(name, "train")
    train(name, plan, paths.model(name))
    if Training(Path(), name, plan["family"]).writes_record:
        publish_record(name)


if __name__ == "__main__":
    run(main)
