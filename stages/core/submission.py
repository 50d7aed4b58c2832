"""Predictions in the official format, as the pipeline writes them and reads its own back."""

import json
import math
from collections.abc import Mapping, Sequence

from .errors import UserError

Predictions = dict[str, float]  # by id
# Of a prediction or a weight. It allows any real scale, and no sum or square of them overflows.
LARGEST = 10**6


def rounded(ratings: Sequence[float], rows: Sequence[str]) -> list[float]:
    """A system's ratings as they are published. `rows` names them, should one be no number."""
    if len(rows) != len(ratings):
        raise UserError(f"the system gave {len(ratings)} ratings for {len(rows)} rows")
    for row, rating in zip(rows, ratings, strict=True):
        if not math.isfinite(rating) or abs(rating) > LARGEST:
            raise UserError(f"the system rated row {row} as {rating}")
    return [round(float(rating), 6) for rating in ratings]


def by_id(ids: Sequence[str], ratings: Sequence[float]) -> Predictions:
    """Ratings as predictions: checked, rounded and keyed by id."""
    return dict(zip(ids, rounded(ratings, ids), strict=True))


def format_predictions(predictions: Mapping[str, float]) -> str:
    """In the official format, which is JSON Lines."""
    return "".join(json.dumps({"id": i, "prediction": p}) + "\n" for i, p in predictions.items())


def parse_predictions(text: str) -> Predictions:
    """Reads what `format_predictions` wrote. Users' files go through `inputs.predictions`."""
    return {row["id"]: row["prediction"] for row in map(json.loads, text.splitlines())}
