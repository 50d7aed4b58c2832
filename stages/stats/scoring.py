"""Scoring and comparing anyone's predictions, as the commands and the API both give them."""

from dataclasses import astuple, dataclass

from ..core.errors import UserError
from ..core.metrics import score
from ..inputs.gold import read_gold
from ..inputs.predictions import read_predictions
from .intervals import METRICS, Bootstrap, BySeed, Estimate


@dataclass(frozen=True)
class Evaluation:
    """`spearman`, and so `combined`, is None where either side is constant."""

    spearman: float | None
    accuracy: float
    combined: float | None
    n: int
    intervals: dict[str, tuple[float, float]]  # 95%, by metric; empty without homonyms


@dataclass(frozen=True)
class Difference:
    """B minus A, with its paired 95% interval and a two-sided p-value."""

    difference: float | None
    low: float | None
    high: float | None
    p: float | None

    @property
    def verdict(self) -> str:
        """One of "better", "worse", "within noise" and "no verdict"."""
        return Estimate(self.difference, self.low, self.high).verdict


@dataclass(frozen=True)
class Comparison(Difference):
    """Its own fields are those of `combined`."""

    spearman: Difference
    accuracy: Difference
    combined: Difference
    seeds: int  # of the side that is compared at fewer
    scope: str  # the words that follow a verdict, such as "at one seed"
    covers_seeds: bool
    seed_sd: float | None  # of the combined score, where a side has several seeds


def evaluate(predictions: object, gold: object) -> Evaluation:
    """Score predictions against gold. Each is a file, or anything else that the readers take."""
    truth = read_gold(gold)
    ratings = read_predictions(predictions, truth)
    found = Bootstrap(truth.labels, truth.homonyms).scores(ratings) if truth.homonyms else {}
    intervals = {
        m: (x.low, x.high) for m, x in found.items() if x.low is not None and x.high is not None
    }
    return Evaluation(**score(ratings, truth.labels), n=len(ratings), intervals=intervals)


def compare(a: object, b: object, gold: object) -> Comparison:
    """B minus A, for two sets of predictions of one gold file."""
    truth = read_gold(gold)
    if truth.homonyms is None:
        raise UserError(f"{truth.name} has no homonyms to resample: give the corpus file as gold")
    first, second = (read_predictions(side, truth) for side in (a, b))
    return compare_runs(Bootstrap(truth.labels, truth.homonyms), {0: first}, {0: second})


def compare_runs(bootstrap: Bootstrap, a: BySeed, b: BySeed) -> Comparison:
    """B minus A in each metric, for two systems that may have several seeds."""
    estimates = (bootstrap.difference_over_seeds(a, b, metric) for metric in METRICS)
    spearman, accuracy, combined = (Difference(*astuple(found)) for found in estimates)
    pairing = bootstrap.pairing(a, b)
    return Comparison(
        **vars(combined),
        spearman=spearman,
        accuracy=accuracy,
        combined=combined,
        seeds=pairing.seeds,
        scope=pairing.scope,
        covers_seeds=pairing.covers_seeds,
        seed_sd=pairing.seed_sd,
    )
