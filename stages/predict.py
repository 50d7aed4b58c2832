"""Predict one split with one trained system."""

from .core import paths
from .core.errors import run
from .core.params import read_params
from .core.stories import read_ids, read_stories
from .core.submission import write_predictions
from .systems.store import load_system


def main(name: str, split: str) -> None:
    source = paths.prepared(split)
    ratings = load_system(read_params(), name).predict(read_stories(source))
    write_predictions(paths.raw_predictions(name, split), read_ids(source), ratings)


if __name__ == "__main__":
    run(main)
