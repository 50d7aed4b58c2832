"""A rising map from a system's ratings to ones that are more often right."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import expit

from ..core.params import Strict
from ..core.stories import Label
from .folds import out_of_fold

MIDDLE = 3
# A rating of 4.01 is right for every mean from 3.02 up, and 1.99 for every mean up to 2.98. So
# beyond those two the map is all but flat.
STRETCHED, FLATTENED = np.array([-20, 1.99, 4.01, 26]), [1.5, 1.99, 4.01, 4.5]
LOG_SLOPES = np.linspace(-1, 1, 41)
# Accuracy is blurred by this many rating points, and the slope drawn towards 1. Otherwise each
# fold would fit single rows' boundaries, and mixing the folds' maps would reorder the rows.
BLUR, PULL = 0.3, 0.03


class Calibration(Strict):
    """The corners of a piecewise-linear map. It rises strictly, so it keeps every rank."""

    inputs: Annotated[list[float], Field(min_length=2)]
    outputs: list[float]


def apply(calibration: Calibration, ratings: Sequence[float]) -> list[float]:
    """The ratings, through the map."""
    return np.interp(ratings, calibration.inputs, calibration.outputs).tolist()


def _stretching(slope: float) -> Calibration:
    inputs = MIDDLE + (STRETCHED - MIDDLE) / slope
    return Calibration(inputs=inputs.round(9).tolist(), outputs=FLATTENED)


def fit(ratings: Sequence[float], labels: Sequence[Label]) -> Calibration:
    """Its one parameter is how far the ratings are stretched about the middle of the scale."""
    mean, sd = np.asarray(labels).T

    def merit(log_slope: float) -> float:
        mapped = np.array(apply(_stretching(np.exp(log_slope)), ratings))
        margin = np.maximum(sd, 1) - np.abs(mapped - mean)
        return round(float(expit(margin / BLUR).mean() - PULL * log_slope**2), 9)

    return _stretching(np.exp(max(LOG_SLOPES, key=merit)))


def cross_validated(
    ratings: Sequence[float], labels: Sequence[Label], homonyms: Sequence[str]
) -> list[float]:
    """Each row through a map that saw none of its homonym's labels."""

    def predict(seen: list[int], held: list[int]) -> list[float]:
        calibration = fit([ratings[i] for i in seen], [labels[i] for i in seen])
        return apply(calibration, [ratings[i] for i in held])

    return out_of_fold(homonyms, ratings, predict)
