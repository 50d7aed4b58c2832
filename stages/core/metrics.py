"""The task's official metrics."""

from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Scores(TypedDict):
    """`spearman`, and so `combined`, is None where either side is constant."""

    spearman: float | None
    accuracy: float
    combined: float | None


def correct(predictions: ArrayLike, labels: ArrayLike) -> NDArray[np.bool_]:
    """Strictly within one sd of the mean, or strictly within 1. `labels` is rows of (mean, sd)."""
    predicted = np.asarray(predictions, dtype=float)
    mean, sd = np.asarray(labels, dtype=float).T
    within: NDArray[np.bool_] = (mean - sd < predicted) & (predicted < mean + sd)
    return within | (np.abs(mean - predicted) < 1)


def spearman(first: ArrayLike, second: ArrayLike) -> float | None:
    """Pearson's r of mid-ranks. Importing scipy.stats for it would double `score`'s start-up."""
    ranks = []
    for values in (first, second):
        _, tie, counts = np.unique(np.asarray(values), return_inverse=True, return_counts=True)
        if len(counts) < 2:
            return None
        ranks.append((counts.cumsum() - (counts - 1) / 2)[tie])
    return float(np.corrcoef(ranks)[0, 1])


def score(predictions: ArrayLike, labels: ArrayLike) -> Scores:
    """The task's three metrics. Each label is a mean rating and its sd."""
    rho = spearman(predictions, np.asarray(labels, dtype=float)[:, 0])
    accuracy = float(correct(predictions, labels).mean())
    combined = None if rho is None else (rho + accuracy) / 2
    return {"spearman": rho, "accuracy": accuracy, "combined": combined}


def harmonic(scores: Scores) -> float:
    """What selects a checkpoint: 0 where ρ is undefined or not positive."""
    rho, accuracy = scores["spearman"], scores["accuracy"]
    return 0.0 if rho is None or rho <= 0 else 2 * rho * accuracy / (rho + accuracy)
