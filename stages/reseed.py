"""Train a system at each of its further `seeds`, on the frozen states that it already has."""

import shutil
from pathlib import Path

from .core.errors import run
from .core.files import digest, staged, write_json
from .workspace import paths
from .workspace.plans import Plan, read_plan


def train_seeds(name: str, seeds: list[int], work: Path) -> None:
    """A seed is kept from a killed run, or from DVC's cache, if it was made as it would be now."""
    # Imported late, since most systems have no further seed.
    from .systems.manifest import MANIFEST, read_manifest
    from .train import train
    from .workspace.cache import restore

    def origin(plan: Plan, record: Plan) -> str:
        return digest([plan, record["data"], record.get("inputs")])

    first = read_manifest(paths.model(name))
    for seed in seeds:
        plan, folder = read_plan(name, "train"), work / str(seed)
        plan["settings"]["seed"] = seed
        if not folder.exists():
            restore(paths.seeds(name) / str(seed), folder)
        kept = read_manifest(folder) if (folder / MANIFEST).is_file() else None
        if not kept or origin(kept["plan"], kept) != origin(plan, first):
            train(name, plan, folder)


def main(name: str) -> None:
    seeds, work = read_plan(name, "reseed")["seeds"], paths.RESUME / f"{name}.seeds"
    if seeds:
        train_seeds(name, seeds, work)
    with staged(paths.seeds(name)) as draft:
        write_json(draft / "seeds.json", seeds)
        for seed in map(str, seeds):
            shutil.move(work / seed, draft / seed)
    shutil.rmtree(work, ignore_errors=True)


if __name__ == "__main__":
    run(main)
