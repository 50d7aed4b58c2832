"""Predictions in the official format, as the pipeline writes them and reads its own back."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from .errors import UserError
from .files import write_text


def format_predictions(ids: Sequence[str], ratings: Sequence[float]) -> str:
    if len(ids) != len(ratings):
        raise UserError(f"the system gave {len(ratings)} ratings for {len(ids)} rows")
    lines = []
    for row, rating in zip(ids, ratings, strict=True):
        if not math.isfinite(rating):
            raise UserError(f"the system rated row {row} as {rating}")
        lines.append(json.dumps({"id": row, "prediction": round(float(rating), 6)}) + "\n")
    return "".join(lines)


def write_predictions(path: Path, ids: Sequence[str], ratings: Sequence[float]) -> None:
    write_text(path, format_predictions(ids, ratings))


def parse_predictions(text: str) -> dict[str, float]:
    return {row["id"]: row["prediction"] for row in map(json.loads, text.splitlines())}
