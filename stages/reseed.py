"""Train a system at each of its further `seeds`, on the frozen states that it already has."""

import shutil
from pathlib import Path

from .artifacts import read_plan, read_planned
from .core.errors import run
from .core.files import staged, write_json
from .core.manifest import MANIFEST, read_manifest
from .workspace import paths


def train_seeds(name: str, seeds: list[int], work: Path) -> None:
    """Leave a model for each seed in `work`, training only those that are not to be had.

    One is kept from a killed run, or from DVC's cache, if it was made as it would be now.
    """
    # Imported late, since most systems have no further seed.
    from .train import train
    from .workspace.pipeline import restore

    first = read_manifest(paths.model(name))
    for seed in seeds:
        plan, folder = read_plan(name, "train").at_seed(seed), work / str(seed)
        if not folder.exists():
            restore(paths.seeds(name) / str(seed), folder)
        kept = read_manifest(folder) if (folder / MANIFEST).is_file() else None
        if not kept or (kept.plan, kept.data, kept.inputs) != (plan, first.data, first.inputs):
            train(name, plan, folder)


def main(name: str) -> None:
    seeds, work = read_planned(name, "reseed")["seeds"], paths.RESUME / f"{name}.seeds"
    if seeds:
        train_seeds(name, seeds, work)
    with staged(paths.seeds(name)) as draft:
        write_json(draft / "seeds.json", seeds)
        for seed in map(str, seeds):
            shutil.move(work / seed, draft / seed)
    shutil.rmtree(work, ignore_errors=True)


if __name__ == "__main__":
    run(main)
