"""Give a row a second one, NAME_calibrated, through a monotone map fitted on dev."""

import json

from .core.errors import run
from .core.files import write_json
from .core.submission import by_id
from .results import calibration
from .results.publishing import publish, read_published
from .results.rows import calibrated_name, calibrated_record
from .results.splits import Split
from .workspace import paths


def main(parent: str, split_name: str) -> None:
    name, split = calibrated_name(parent), Split(split_name)
    if not (predictions := read_published(paths.predictions(parent, split_name))):
        publish(name, split_name, {})
        return
    ratings = split.ordered(predictions)
    if split_name == "dev":
        record = json.loads(paths.record(parent, "run").read_bytes())
        fitted = calibration.fit(ratings, split.labels)
        write_json(paths.record(name, "run"), calibrated_record(record, fitted))
        ratings = calibration.cross_validated(ratings, split.labels, split.homonyms)
    else:
        fitted = json.loads(paths.record(name, "run").read_bytes())["calibration"]
        ratings = calibration.apply(fitted, ratings)
    publish(name, split_name, by_id(split.ids, ratings))


if __name__ == "__main__":
    run(main)
