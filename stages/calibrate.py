"""Give a system a second row, NAME_calibrated, through a monotone map fitted on dev."""

import json

from .core import paths
from .core.errors import run
from .core.files import write_json
from .core.metrics import Scores, score
from .core.submission import parse_predictions, write_predictions
from .results import calibration
from .results.snapshot import CALIBRATED
from .results.splits import Split


def read_ratings(name: str, split: Split) -> list[float]:
    text = paths.predictions(name, split.name).read_text(encoding="utf-8")
    return split.ordered(parse_predictions(text))


def publish(name: str, split: Split, ratings: list[float]) -> Scores:
    write_predictions(paths.predictions(name, split.name), split.ids, ratings)
    return score(read_ratings(name, split), split.labels)


def main(system: str, split_name: str) -> None:
    name, split = system + CALIBRATED, Split(split_name)
    ratings = read_ratings(system, split)
    if split_name == "dev":
        record = json.loads(paths.record(system, "run").read_bytes())
        record = {key: value for key, value in record.items() if key != "curves"}
        record |= {"name": name, "calibration": calibration.fit(ratings, split.labels)}
        write_json(paths.record(name, "run"), record)
        held_out = calibration.cross_validated(ratings, split.labels, split.homonyms)
        write_json(paths.record(name, "dev"), {name: publish(name, split, held_out)})
    else:
        fitted = json.loads(paths.record(name, "run").read_bytes())["calibration"]
        dev = json.loads(paths.record(name, "dev").read_bytes())[name]
        test = publish(name, split, calibration.apply(fitted, ratings))
        write_json(paths.metrics(name), {"dev": dev, "test": test})


if __name__ == "__main__":
    run(main)
