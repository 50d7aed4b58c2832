"""95% intervals from resampling homonyms, since the rows of one homonym are not independent."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from ..core.metrics import correct, score
from ..core.stories import Label

RESAMPLES = 2000
CHUNK = 100
METRICS = ("spearman", "accuracy", "combined")
Floats = NDArray[np.float64]
BySeed = Mapping[int, Sequence[float]]


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None = None
    high: float | None = None

    @property
    def verdict(self) -> str:
        """For a difference."""
        if self.low is None or self.high is None:
            return "no verdict"
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"


def _centred_ranks(values: Floats, weights: Floats) -> Floats:
    """Mid-ranks less their mean, when row j is drawn weights[i, j] times: (draws, rows)."""
    order = values.argsort(kind="stable")
    _, starts = np.unique(values[order], return_index=True)
    counts = np.add.reduceat(weights[:, order], starts, axis=1)
    ranks = counts.cumsum(1) - counts / 2 - weights.sum(1, keepdims=True) / 2
    return ranks[:, np.unique(values, return_inverse=True)[1]]


def _seed_error(
    before: dict[int, float], after: dict[int, float], shared: list[int]
) -> tuple[float, int]:
    """A difference's standard error over seeds, paired if it can be, and its degrees of freedom."""
    if len(shared) > 1:
        spread = float(np.std([after[seed] - before[seed] for seed in shared], ddof=1))
        return spread / math.sqrt(len(shared)), len(shared) - 1
    if not (freedom := len(before) + len(after) - 2):
        return 0.0, 0
    squares = sum(np.var(list(side.values())) * len(side) for side in (before, after))
    per_run = 2 if shared else 1 / len(before) + 1 / len(after)
    return math.sqrt(squares / freedom * per_run), freedom


class Bootstrap:
    """The same seeded draws of homonyms for every system, which is what pairs a comparison."""

    def __init__(self, labels: Sequence[Label], homonyms: Sequence[str]) -> None:
        self.labels = np.asarray(labels, dtype=float)
        names, self.cluster = np.unique([h.lower() for h in homonyms], return_inverse=True)
        self.clusters = len(names)
        even = np.full(self.clusters, 1 / self.clusters)
        self.draws = np.random.default_rng(0).multinomial(self.clusters, even, RESAMPLES)

    def resampled(self, predictions: Sequence[float]) -> dict[str, Floats]:
        """Each metric in each draw; NaN where ρ is undefined."""
        hits, rhos, accuracies = correct(predictions, self.labels), [], []
        for start in range(0, RESAMPLES, CHUNK):
            weights = self.draws[start : start + CHUNK, self.cluster].astype(float)
            ours = _centred_ranks(np.asarray(predictions, dtype=float), weights)
            theirs = _centred_ranks(self.labels[:, 0], weights)
            spread = np.sqrt((weights * ours**2).sum(1) * (weights * theirs**2).sum(1))
            rhos.append((weights * ours * theirs).sum(1) / np.where(spread > 0, spread, np.nan))
            accuracies.append((weights * hits).sum(1) / weights.sum(1))
        rho, accuracy = np.concatenate(rhos), np.concatenate(accuracies)
        return {"spearman": rho, "accuracy": accuracy, "combined": (rho + accuracy) / 2}

    def estimate(self, value: float | None, resampled: Floats) -> Estimate:
        """Percentiles, widened as a t interval is, since plain ones are narrow for few homonyms."""
        if value is None or self.clusters < 2 or np.isnan(resampled).all():
            return Estimate(value)
        freedom = self.clusters - 1
        tail = ndtr(stdtrit(freedom, 0.025) * math.sqrt(self.clusters / freedom))
        low, high = np.nanquantile(resampled, [tail, 1 - tail])
        return Estimate(value, float(low), float(high))

    def scores(self, predictions: Sequence[float]) -> dict[str, Estimate]:
        point, resampled = score(predictions, self.labels), self.resampled(predictions)
        values = (point["spearman"], point["accuracy"], point["combined"])
        return {m: self.estimate(v, resampled[m]) for m, v in zip(METRICS, values, strict=True)}

    def difference(self, before: Sequence[float], after: Sequence[float]) -> Estimate:
        """`after` minus `before`, in the combined score."""
        return self.difference_over_seeds({0: before}, {0: after})

    def difference_over_seeds(self, before: BySeed, after: BySeed) -> Estimate:
        """The difference of two settings' mean combined scores, at the seeds they share if any.

        A seed that is lucky for one setting tends to be so for the other. Each draw also gets
        t-distributed noise for the seeds, since resampling three would understate their spread.
        """
        shared = sorted(before.keys() & after.keys())
        scores, means, resampled = [], [], []
        for runs in (before, after):
            combined = {seed: score(run, self.labels)["combined"] for seed, run in runs.items()}
            if len(defined := {s: v for s, v in combined.items() if v is not None}) < len(runs):
                return Estimate(None)
            seeds = shared or list(runs)
            scores.append(defined)
            means.append(np.mean([defined[seed] for seed in seeds]))
            resampled.append(np.mean([self.resampled(runs[s])["combined"] for s in seeds], axis=0))
        differences = resampled[1] - resampled[0]
        error, freedom = _seed_error(scores[0], scores[1], shared)
        if freedom:
            differences += error * np.random.default_rng(1).standard_t(freedom, RESAMPLES)
        return self.estimate(float(means[1] - means[0]), differences)
