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
ENOUGH_SEEDS = 3  # with fewer, their spread is too poorly known to build an interval on
METRICS = ("spearman", "accuracy", "combined")
Floats = NDArray[np.float64]
BySeed = Mapping[int, Sequence[float]]


@dataclass(frozen=True)
class Estimate:
    """A score or a difference, with its 95% interval. It is None where ρ is undefined."""

    value: float | None
    low: float | None = None
    high: float | None = None
    p: float | None = None  # for a difference

    def columns(self, name: str) -> dict[str, float | None]:
        """Its value and bounds, as a table's columns."""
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


@dataclass(frozen=True)
class Pairing:
    """The seeds at which two sides are compared."""

    before: Spread  # each side at those seeds
    after: Spread
    seed_sd: float | None  # over all of a side's seeds; the larger, if both have several

    @property
    def seeds(self) -> int:
        """How many seeds the side with fewer has."""
        return min(len(self.before.seeds), len(self.after.seeds))

    @property
    def covers_seeds(self) -> bool:
        """Whether there are enough for the interval to allow for a seed's luck."""
        return self.seeds >= ENOUGH_SEEDS

    @property
    def scope(self) -> str:
        """The words that follow a verdict."""
        return {1: "at one seed", 2: "at two seeds"}.get(self.seeds, f"over {self.seeds} seeds")

    @property
    def caveat(self) -> str:
        """What is known of the variation that the interval leaves out."""
        if self.covers_seeds or self.seed_sd is None:
            return ""
        return f"seeds vary with an sd of {self.seed_sd:.3f}"


def _compared_seeds(before: BySeed, after: BySeed) -> tuple[list[int], list[int]]:
    """Those that they share, since a lucky seed tends to be so for both.

    It is all of each side's if they share none, or if only that would give both enough.
    """
    shared = sorted(before.keys() & after.keys())
    both_have_enough = min(len(before), len(after)) >= ENOUGH_SEEDS
    if not shared or (both_have_enough and len(shared) < ENOUGH_SEEDS):
        return sorted(before), sorted(after)
    return shared, shared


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


@dataclass(frozen=True)
class _Scored:
    """One metric of some runs: (seeds,) on the split, and (seeds, draws) on its resamplings."""

    values: Floats
    resampled: Floats

    def variance_from_seeds(self) -> tuple[float, float]:
        """That of their mean; and the part of it that resampling homonyms already counts."""
        seeds = len(self.values)
        about_the_mean = self.resampled - self.resampled.mean(0)
        counted = np.nanvar(about_the_mean, axis=1).sum() / (seeds - 1)
        return float(self.values.var(ddof=1) / seeds), float(counted / seeds)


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

    def _scored(self, runs: Sequence[Sequence[float]], metric: str) -> _Scored | None:
        """None if any run's ρ is undefined."""
        values = [self._point(run)[metric] for run in runs]
        if None in values:
            return None
        return _Scored(np.array(values), np.array([self.resampled(run)[metric] for run in runs]))

    def _point(self, predictions: Sequence[float]) -> dict[str, Any]:
        return dict(score(predictions, self.labels))

    def spread(self, runs: BySeed, metric: str = "combined") -> Spread:
        """One metric's mean and sd over a system's seeds."""
        values = [self._point(run)[metric] for run in runs.values()]
        if None in values:
            return Spread(sorted(runs), None, None)
        sd = statistics.stdev(values) if len(values) > 1 else None
        return Spread(sorted(runs), statistics.mean(values), sd)

    def scores(self, predictions: Sequence[float]) -> dict[str, Estimate]:
        """Each metric of one set of predictions, with its interval."""
        return self.mean_scores({0: predictions})

    def mean_scores(self, runs: BySeed) -> dict[str, Estimate]:
        """Each metric's mean over the seeds, with the interval that homonyms give it."""
        scored = {metric: self._scored(list(runs.values()), metric) for metric in METRICS}
        return {
            metric: self.estimate(float(x.values.mean()), x.resampled.mean(0))
            if x
            else Estimate(None)
            for metric, x in scored.items()
        }

    def difference(
        self, before: Sequence[float], after: Sequence[float], metric: str = "combined"
    ) -> Estimate:
        """`after` minus `before`."""
        return self.difference_over_seeds({0: before}, {0: after}, metric)

    def pairing(self, before: BySeed, after: BySeed) -> Pairing:
        """The two sides as `difference_over_seeds` takes them."""
        first, second = (
            self.spread({seed: side[seed] for seed in seeds})
            for side, seeds in zip((before, after), _compared_seeds(before, after), strict=True)
        )
        known = [sd for side in (before, after) if (sd := self.spread(side).sd) is not None]
        return Pairing(first, second, max(known, default=None))

    def difference_over_seeds(
        self, before: BySeed, after: BySeed, metric: str = "combined"
    ) -> Estimate:
        """The difference of two sides' mean scores. With enough seeds, its interval covers them."""
        first_seeds, second_seeds = _compared_seeds(before, after)
        first = self._scored([before[seed] for seed in first_seeds], metric)
        second = self._scored([after[seed] for seed in second_seeds], metric)
        if not first or not second:
            return Estimate(None)
        value = float(second.values.mean() - first.values.mean())
        differences = second.resampled.mean(0) - first.resampled.mean(0)
        found = self.estimate(value, differences)
        if found.low is None:
            return found
        if min(len(first_seeds), len(second_seeds)) < ENOUGH_SEEDS:
            return replace(found, p=self._p_value(differences))
        if first_seeds != second_seeds:
            return self._covering_seeds(value, differences, [first, second])
        by_seed = _Scored(second.values - first.values, second.resampled - first.resampled)
        return self._covering_seeds(value, differences, [by_seed])

    def _covering_seeds(self, value: float, differences: Floats, sides: list[_Scored]) -> Estimate:
        """A t interval for homonyms and seeds as crossed random effects.

        Its degrees of freedom are Satterthwaite's (1946), so they are few where seeds dominate.
        """
        freedom = self.clusters - 1
        variance = float(np.nanvar(differences)) * self.clusters / freedom
        doubt = variance**2 / freedom
        for side in sides:
            from_seeds, counted = side.variance_from_seeds()
            beyond = max(from_seeds - counted, 0)
            variance += beyond
            doubt += beyond**2 / (len(side.values) - 1)
        if not doubt:
            return Estimate(value, value, value, float(value == 0))
        error, degrees = math.sqrt(variance), variance**2 / doubt
        margin = float(scipy.special.stdtrit(degrees, 0.975)) * error
        p = float(2 * scipy.special.stdtr(degrees, -abs(value) / error))
        return Estimate(value, value - margin, value + margin, p)
