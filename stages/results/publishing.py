"""Scoring a row of any kind, and writing its results under reports/."""

import json
from pathlib import Path

from ..core.files import write_json, write_text
from ..core.metrics import score
from ..core.submission import Predictions, format_predictions, parse_predictions
from ..workspace import paths
from .splits import Split


def read_published(path: Path) -> Predictions:
    return parse_predictions(path.read_text(encoding="utf-8"))


def publish(name: str, split_name: str, predictions: Predictions) -> None:
    """A row with no predictions for a split gets an empty file, as DVC wants one, and no score.

    Dev has a file of its own, the only one that DVC lists as a metric, so nobody tunes on test.
    """
    split = Split(split_name)
    scores = score(split.ordered(predictions), split.labels) if predictions else None
    if split_name == "dev":
        write_json(paths.record(name, "dev"), {name: scores} if scores else {})
    else:
        dev = json.loads(paths.record(name, "dev").read_bytes()).get(name)
        write_json(paths.metrics(name), {"dev": dev, "test": scores})
    write_text(paths.predictions(name, split_name), format_predictions(predictions))
