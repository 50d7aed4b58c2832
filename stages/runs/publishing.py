"""Scoring a row of any kind, and writing its results under reports/."""

import json
from pathlib import Path
from typing import Any

from ..core.files import write_json, write_text
from ..core.metrics import score
from ..core.submission import Predictions, format_predictions, parse_predictions
from ..stats.splits import Split
from ..workspace import paths


def read_published(path: Path) -> Predictions:
    """Predictions that the pipeline itself wrote."""
    return parse_predictions(path.read_text(encoding="utf-8"))


def brief_record(file: Path) -> dict[str, Any]:
    """A row's run.json without its curves, to be quoted in that of a row that is made from it."""
    return {key: value for key, value in json.loads(file.read_bytes()).items() if key != "curves"}


def publish(name: str, split_name: str, predictions: Predictions) -> None:
    """Write a row's predictions of a split under reports/, with their scores.

    A row that has none gets an empty file, as DVC wants one. Dev's scores have a file of their own,
    the only one that DVC lists as a metric, so that nobody tunes on test.
    """
    split = Split(split_name)
    scores = score(split.ordered(predictions), split.labels) if predictions else None
    if split_name == "dev":
        write_json(paths.record(name, "dev"), {name: scores} if scores else {})
    else:
        dev = json.loads(paths.record(name, "dev").read_bytes()).get(name)
        write_json(paths.metrics(name), {"dev": dev, "test": scores})
    write_text(paths.predictions(name, split_name), format_predictions(predictions))
