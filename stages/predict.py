"""Predict one split with one trained system, at each of its seeds."""

import json
from pathlib import Path

from .artifacts import artifacts_of
from .core.errors import run
from .core.files import write_json, write_text
from .core.stories import read_ids, read_stories
from .core.submission import Predictions, by_id, format_predictions
from .systems.manifest import read_manifest
from .systems.store import load_system
from .workspace import paths


def predict(name: str, folder: Path, split: str) -> Predictions:
    system = load_system(folder, artifacts_of(Path(), name, read_manifest(folder).get("plan", {})))
    source = paths.prepared(split)
    return by_id(read_ids(source), system.predict(read_stories(source)))


def main(name: str, split: str) -> None:
    predictions = predict(name, paths.model(name), split)
    write_text(paths.raw_predictions(name, split), format_predictions(predictions))
    seeds = json.loads((paths.seeds(name) / "seeds.json").read_bytes())
    by_seed = {seed: predict(name, paths.seeds(name) / str(seed), split) for seed in seeds}
    write_json(paths.raw_seed_predictions(name, split), by_seed)


if __name__ == "__main__":
    run(main)
