"""Predict one split with one trained system, at each of its seeds."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from .artifacts import artifacts_of
from .core.errors import run
from .core.files import write_json, write_text
from .core.manifest import read_manifest
from .core.stories import read_ids, read_stories
from .core.submission import Predictions, by_id, format_predictions
from .systems.store import load_system
from .workspace import paths


def predict(name: str, folder: Path, split: str, scratch: Path) -> Predictions:
    """One saved model's ratings of a split. Seeds share test's frozen states through `scratch`."""
    source = paths.prepared(split)
    stories = read_stories(source)
    artifacts = artifacts_of(Path(), name, read_manifest(folder).plan)
    is_cached = split in artifacts.states
    if not is_cached:
        artifacts = replace(artifacts, states={split: scratch / split})
    system: Any = load_system(folder, artifacts)
    if "freeze" in system.steps and not is_cached and not (scratch / split).exists():
        system.freeze(split, stories)
        system.receive(artifacts)
    return by_id(read_ids(source), system.predict(stories))


def main(name: str, split: str) -> None:
    seeds = json.loads((paths.seeds(name) / "seeds.json").read_bytes())
    # Not in /tmp, which may be too small for a large encoder's states.
    with tempfile.TemporaryDirectory(dir=paths.DATA, prefix=".partial-") as folder:
        scratch = Path(folder)
        predictions = predict(name, paths.model(name), split, scratch)
        by_seed = {
            seed: predict(name, paths.seeds(name) / str(seed), split, scratch) for seed in seeds
        }
    write_text(paths.raw_predictions(name, split), format_predictions(predictions))
    write_json(paths.raw_seed_predictions(name, split), by_seed)


if __name__ == "__main__":
    run(main)
