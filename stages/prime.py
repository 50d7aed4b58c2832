"""A LoRA system's first phase, on the contests from SemCor."""

import shutil
from pathlib import Path

from .artifacts import artifacts_of, read_plan
from .core.errors import run
from .core.files import write_json, write_text
from .core.manifest import MANIFEST, Plan, read_manifest
from .core.stories import Labelled, data_hash, read_labelled
from .runs.evidence import serves
from .systems.adapted import AdaptedSystem
from .systems.neural import WEIGHTS
from .systems.store import create_system, save_system
from .workspace import paths

HELD_OUT = 128  # contests, or a tenth of them if that is fewer


def read_contests(most: int) -> tuple[Labelled, Labelled]:
    """At most `most` contests to train on, and others to measure by. Each is two rows."""
    rows = read_labelled(paths.SENSES)
    held = 2 * min(HELD_OUT, len(rows.stories) // 20 + 1)
    train, dev = slice(held, held + 2 * most), slice(held)
    return Labelled(rows.stories[train], rows.labels[train]), Labelled(
        rows.stories[dev], rows.labels[dev]
    )


def copy_from_twin(name: str, plan: Plan, data: str) -> bool:
    """Copy the first phase of a variant that differs only in its second. False if none does."""
    for other in paths.other_starts(name):
        file = paths.primed(other) / MANIFEST
        if file.is_file() and file.stat().st_size:
            manifest = read_manifest(file.parent)
            if manifest.data == data and serves(plan, "prime", other, manifest.plan):
                copy = manifest.stored | {"name": name, "plan": plan.as_json()}
                write_json(paths.primed(name) / MANIFEST, copy)
                shutil.copyfile(file.parent / WEIGHTS, paths.primed(name) / WEIGHTS)
                return True
    return False


def main(name: str) -> None:
    plan, whole = read_plan(name, "prime"), read_plan(name, "train")
    if not (phase := plan.settings["first_phase"]):
        for file in (WEIGHTS, MANIFEST):  # DVC wants its outputs
            write_text(paths.primed(name) / file, "")
        return
    train, dev = read_contests(phase["contests"])
    if not copy_from_twin(name, plan, data := data_hash(train, dev)):
        system = create_system(name, whole.at_seed(phase["seed"]), artifacts_of(Path(), name, plan))
        assert isinstance(system, AdaptedSystem)
        outcome = system.learn(train, dev, system.config.first_phase)
        save_system(system, paths.primed(name), plan, {"data": data, **outcome}, rates=False)


if __name__ == "__main__":
    run(main)
