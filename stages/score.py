"""Score one system, and publish its predictions under reports/.

Dev has a file of its own, the only one that DVC lists as a metric, so that nobody tunes on test.
"""

from .core import paths
from .core.errors import UserError, run
from .core.files import write_json, write_text
from .core.metrics import Scores, score
from .core.stories import read_ids, read_labels
from .core.submission import parse_predictions


def score_split(name: str, split: str) -> Scores:
    predicted = parse_predictions(paths.raw_predictions(name, split).read_text(encoding="utf-8"))
    labels = read_labels(paths.prepared(split))
    if any(label.average is None for label in labels):
        raise UserError(f"{paths.raw(split)} has no labels, so it can be predicted but not scored")
    return score([predicted[row] for row in read_ids(paths.prepared(split))], labels)


def main(name: str, split: str) -> None:
    dev = score_split(name, "dev")
    if split == "dev":
        write_json(paths.record(name, "dev"), {name: dev})
    else:
        write_json(paths.metrics(name), {"dev": dev, "test": score_split(name, "test")})
    predictions = paths.raw_predictions(name, split).read_text(encoding="utf-8")
    write_text(paths.predictions(name, split), predictions)


if __name__ == "__main__":
    run(main)
