"""Weighted means of rows. `members` is always (members, rows)."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from ..core.stories import Label
from .folds import out_of_fold


class Ensemble(BaseModel):
    """The record of a row that is a weighted mean of others."""

    weights: dict[str, float]  # by member, with a sum of 1
    fitted: bool = False  # on dev

    @classmethod
    def stated(cls, weights: str | Mapping[str, float], members: Sequence[str]) -> Self:
        """From the weights in params.yaml, which are equal unless each member has its own."""
        values = {name: 1.0 if isinstance(weights, str) else weights[name] for name in members}
        return cls(weights={name: value / sum(values.values()) for name, value in values.items()})


def apply(weights: Sequence[float], members: ArrayLike) -> list[float]:
    """The weighted mean of the members' ratings, for each row."""
    # Not a matrix product, whose last bits depend on the machine and could break a tie.
    return (np.asarray(weights)[:, None] * np.asarray(members)).sum(0).tolist()


def fit(members: ArrayLike, labels: Sequence[Label]) -> list[float]:
    """The weights, none negative and with a sum of 1, that leave the least squared error."""
    from scipy.optimize import nnls

    errors = np.asarray(members) - np.asarray(labels)[:, 0]
    # The mean's error is the weighted sum of these. A row of ones only sets the solution's scale.
    system = np.vstack([errors.T / np.sqrt(errors.shape[1]), np.ones(len(errors))])
    weights = nnls(system, np.append(np.zeros(errors.shape[1]), 1))[0]
    return (weights / weights.sum()).round(9).tolist()


def cross_validated(
    members: ArrayLike, labels: Sequence[Label], homonyms: Sequence[str]
) -> list[float]:
    """Each row's mean, by weights that saw none of its homonym's labels."""
    ratings = np.asarray(members)

    def predict(seen: list[int], held: list[int]) -> list[float]:
        return apply(fit(ratings[:, seen], [labels[i] for i in seen]), ratings[:, held])

    return out_of_fold(homonyms, ratings.mean(0), predict)
