"""Cross-validation by homonym, for whatever is fitted on dev and then scored on it."""

from collections.abc import Callable, Sequence

import numpy as np

FOLDS = 5


def out_of_fold(
    homonyms: Sequence[str],
    unfitted: Sequence[float],
    predict: Callable[[list[int], list[int]], Sequence[float]],
) -> list[float]:
    """`predict(seen, held)` fits on some rows, and rates others that share no homonym with them."""
    folds = np.unique([homonym.lower() for homonym in homonyms], return_inverse=True)[1] % FOLDS
    result = np.array(unfitted, dtype=float)
    for fold in np.unique(folds):
        if seen := np.flatnonzero(folds != fold).tolist():
            result[folds == fold] = predict(seen, np.flatnonzero(folds == fold).tolist())
    return result.tolist()
