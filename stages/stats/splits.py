"""A scored split's rows, with what it takes to score predictions on them."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from ..core.errors import UserError
from ..core.metrics import Scores, score
from ..core.stories import read_columns, read_ids, read_labels, read_stories
from ..workspace import paths
from .intervals import Bootstrap, BySeed


def _mean(runs: list[Scores]) -> Scores:
    accuracy = fmean(run["accuracy"] for run in runs)
    rhos = [run["spearman"] for run in runs if run["spearman"] is not None]
    if len(rhos) < len(runs):
        return {"spearman": None, "accuracy": accuracy, "combined": None}
    return {"spearman": fmean(rhos), "accuracy": accuracy, "combined": (fmean(rhos) + accuracy) / 2}


class Split:
    """The stories and human ratings of dev or test, from data/prepared."""

    def __init__(self, name: str, root: Path = Path()) -> None:
        self.name, self.path = name, (path := root / paths.prepared(name))
        if not path.is_file():
            raise UserError(f"{path} is missing: run `dvc repro prepare`, which trains nothing")
        self.ids, self.stories, self.labels = read_ids(path), read_stories(path), read_labels(path)
        if any(label.average is None for label in self.labels):
            raise UserError(
                f"{paths.raw(name)} has no labels, so it can be predicted but not scored"
            )
        self.homonyms = [story.homonym for story in self.stories]

    @cached_property
    def bootstrap(self) -> Bootstrap:
        """Resamples this split's homonyms."""
        return Bootstrap(self.labels, self.homonyms)

    def choices(self) -> list[list[int]]:
        """Each annotator's rating, for each row."""
        return [row["choices"] for row in read_columns(self.path, "choices")]

    def matches(self, predictions: dict[str, float]) -> bool:
        """Whether predictions are for exactly these rows."""
        return predictions.keys() == set(self.ids)

    def ordered(self, predictions: dict[str, float]) -> list[float]:
        """Predictions in the order of these rows, or an error if they are for others."""
        if not self.matches(predictions):
            raise UserError(f"some {self.name} predictions are for other rows: run `make update`")
        return [predictions[row] for row in self.ids]

    def by_seed(self, runs: Mapping[int, dict[str, float]]) -> dict[int, list[float]]:
        """Each seed's predictions, in the order of these rows."""
        return {seed: self.ordered(predictions) for seed, predictions in runs.items()}

    def slices(self, runs: BySeed) -> dict[str, Scores | None]:
        """Mean scores with and without an ending, and by how far the annotators agreed."""
        labels = np.asarray(self.labels)
        ending, sd = np.array([bool(story.ending) for story in self.stories]), labels[:, 1]
        masks = {
            "with an ending": ending,
            "no ending": ~ending,
            "agreed (sd below 0.6)": sd < 0.6,
            "mixed (sd 0.6 to 1.2)": (sd >= 0.6) & (sd < 1.2),
            "divided (sd from 1.2)": sd >= 1.2,
        }
        return {
            name: _mean([score(np.asarray(run)[mask], labels[mask]) for run in runs.values()])
            if mask.any()
            else None
            for name, mask in masks.items()
        }


def scored_splits(root: Path = Path()) -> dict[str, Split]:
    """Dev and test, by name."""
    return {name: Split(name, root) for name in paths.SCORED_SPLITS}
