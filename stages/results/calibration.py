"""A rising map from a system's ratings to ones that are more often right."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy.special import expit

from ..core.stories import Label
from .folds import out_of_fold

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
GRID = np.arange(50, 251) / 50
# Accuracy is blurred by this many rating points, or the map would fit single rows' boundaries.
BLUR = 0.15


class Calibration(TypedDict):
    """The corners of a piecewise-linear map. It rises strictly, so it keeps every rank."""

    inputs: list[float]
    outputs: list[float]


def apply(calibration: Calibration, ratings: Sequence[float]) -> list[float]:
    return np.interp(ratings, calibration["inputs"], calibration["outputs"]).tolist()


def fit(ratings: Sequence[float], labels: Sequence[Label]) -> Calibration:
    """Move one corner at a time to its best place, starting from no change."""
    ends = [min(1, *ratings), max(5, *ratings)]
    inputs = np.unique([*ends, *np.quantile(ratings, QUANTILES)])
    outputs = np.interp(inputs, ends, [1, 5])
    mean, sd = np.asarray(labels).T

    def accuracy(corner: int, value: float) -> float:
        trial = outputs.copy()
        trial[corner] = value
        margin = np.maximum(sd, 1) - np.abs(np.interp(ratings, inputs, trial) - mean)
        return round(float(expit(margin / BLUR).mean()), 9)

    for _ in range(len(inputs)):
        for corner in range(len(inputs)):
            low, _, high = np.array([0, *outputs, 6])[corner : corner + 3]
            choices = [outputs[corner], *GRID[(low + 0.01 < GRID) & (high - 0.01 > GRID)]]
            outputs[corner] = choices[np.argmax([accuracy(corner, value) for value in choices])]
    return {"inputs": inputs.tolist(), "outputs": outputs.tolist()}


def cross_validated(
    ratings: Sequence[float], labels: Sequence[Label], homonyms: Sequence[str]
) -> list[float]:
    """Each row through a map that saw none of its homonym's labels."""

    def predict(seen: list[int], held: list[int]) -> list[float]:
        calibration = fit([ratings[i] for i in seen], [labels[i] for i in seen])
        return apply(calibration, [ratings[i] for i in held])

    return out_of_fold(homonyms, ratings, predict)
