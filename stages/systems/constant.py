"""The floor: always answer the rating with the best accuracy on train."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.files import write_json
from ..core.metrics import correct
from ..core.params import Strict
from ..core.stories import Labelled, Story
from .base import Record, System


class Constant(System[Strict]):
    """Gives every row the same rating. It has no settings."""

    Config = Strict
    rating: float

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """Try every hundredth from 1 to 5, and keep the lowest that is right most often."""
        candidates = np.arange(100, 501) / 100
        hits = correct(candidates[:, None], train.labels).sum(axis=1)
        self.rating = float(candidates[hits.argmax()])
        return {"rating": self.rating}

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """That rating, once per row."""
        return [self.rating] * len(stories)

    def save(self, folder: Path) -> None:
        """Write the rating as JSON."""
        write_json(folder / "rating.json", self.rating)

    def load(self, folder: Path) -> None:
        """Read the rating that `save` wrote."""
        self.rating = json.loads((folder / "rating.json").read_bytes())


SYSTEM = Constant
