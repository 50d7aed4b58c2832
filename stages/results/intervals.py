"""95% intervals from resampling homonyms, since the rows of one homonym are not independent."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy  # which loads `special` only once it is used
from numpy.typing import NDArray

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
    p: float | None = None  # for a difference

    def columns(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    @property
    def verdict(self) -> str:
        """For a difference."""
        if self.low is None or self.high is None:
            return "no verdict"
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"


@dataclass(frozen=True)
class Spread:
    """The combined score over seeds."""

    seeds: list[int]
    mean: float | None
    sd: float | None


def _centred_ranks(values: Floats, weights: Floats) -> Floats:
    """Mid-ranks less their mean, when row j is drawn weights[i, j] times: (draws, rows)."""
    order = values.argsort(kind="stable")
    _, starts = np.unique(values[order], return_index=True)
    counts = np.add.reduceat(weights[:, order], starts, axis=1)
    ranks = counts.cumsum(1) - counts / 2 - weights.sum(1, keepdims=True) / 2
    return ranks[:, np.unique(values, return_inverse=True)[1]]


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, corrected for the number of them (Holm 1979)."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.maximum.accumulate(scaled).clip(max=1)[order.argsort()].tolist()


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
        self._resampled: dict[tuple[float, ...], dict[str, Floats]] = {}

    def resampled(self, predictions: Sequence[float]) -> dict[str, Floats]:
        """Each metric in each draw; NaN where ρ is undefined."""
        if (key := tuple(predictions)) not in self._resampled:
            self._resampled[key] = self._resample(predictions)
        return self._resampled[key]

    def _resample(self, predictions: Sequence[float]) -> dict[str, Floats]:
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
        tail = scipy.special.ndtr(
            scipy.special.stdtrit(freedom, 0.025) * math.sqrt(self.clusters / freedom)
        )
        low, high = np.nanquantile(resampled, [tail, 1 - tail])
        return Estimate(value, float(low), float(high))

    def _p_value(self, differences: Floats) -> float:
        """Two-sided: the level at which `estimate`'s interval would just exclude 0."""
        differences = differences[~np.isnan(differences)]
        beyond = min((differences <= 0).sum(), (differences >= 0).sum())
        z = scipy.special.ndtri(min((beyond + 1) / (len(differences) + 1), 0.5))
        if not beyond:  # further out than the draws reach, so by their mean and spread
            z = min(z, -abs(differences.mean()) / max(differences.std(), 1e-12))
        freedom = self.clusters - 1
        return float(2 * scipy.special.stdtr(freedom, z / math.sqrt(self.clusters / freedom)))

    def _by_seed(self, runs: BySeed, metric: str = "combined") -> dict[int, float] | None:
        """None if any seed's ρ is undefined."""
        scores = {seed: self._point(run)[metric] for seed, run in runs.items()}
        defined = {seed: value for seed, value in scores.items() if value is not None}
        return defined if len(defined) == len(runs) else None

    def _point(self, predictions: Sequence[float]) -> dict[str, Any]:
        return dict(score(predictions, self.labels))

    def spread(self, runs: BySeed) -> Spread:
        values = list((self._by_seed(runs) or {}).values())
        sd = statistics.stdev(values) if len(values) > 1 else None
        return Spread(sorted(runs), statistics.mean(values) if values else None, sd)

    def scores(self, predictions: Sequence[float]) -> dict[str, Estimate]:
        point, resampled = self._point(predictions), self.resampled(predictions)
        return {metric: self.estimate(point[metric], resampled[metric]) for metric in METRICS}

    def difference(
        self, before: Sequence[float], after: Sequence[float], metric: str = "combined"
    ) -> Estimate:
        """`after` minus `before`."""
        return self.difference_over_seeds({0: before}, {0: after}, metric)

    def compared_means(self, before: BySeed, after: BySeed) -> tuple[Spread, Spread]:
        """The two sides as `difference_over_seeds` takes them."""
        shared = sorted(before.keys() & after.keys())
        first, second = (
            self.spread({s: side[s] for s in shared or side}) for side in (before, after)
        )
        return first, second

    def difference_over_seeds(
        self, before: BySeed, after: BySeed, metric: str = "combined"
    ) -> Estimate:
        """The difference of two settings' mean scores, at the seeds they share if any.

        A seed that is lucky for one setting tends to be so for the other. Each draw also gets
        t-distributed noise for the seeds, since resampling three would understate their spread.
        """
        shared = sorted(before.keys() & after.keys())
        scores, means, resampled = [], [], []
        for runs in (before, after):
            if not (defined := self._by_seed(runs, metric)):
                return Estimate(None)
            seeds = shared or list(runs)
            scores.append(defined)
            means.append(np.mean([defined[seed] for seed in seeds]))
            resampled.append(np.mean([self.resampled(runs[s])[metric] for s in seeds], axis=0))
        differences = resampled[1] - resampled[0]
        error, freedom = _seed_error(scores[0], scores[1], shared)
        if freedom:
            differences += error * np.random.default_rng(1).standard_t(freedom, RESAMPLES)
        found = self.estimate(float(means[1] - means[0]), differences)
        return found if found.low is None else replace(found, p=self._p_value(differences))
