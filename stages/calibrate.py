"""Give a row a second one, NAME_calibrated, through a monotone map fitted on dev."""

import json

from .core.errors import run
from .core.files import write_json
from .core.submission import by_id
from .runs.publishing import brief_record, publish, read_published
from .runs.rows import calibrated_name
from .stats import calibration
from .stats.calibration import Calibration
from .stats.splits import Split
from .workspace import paths


def main(parent: str, split_name: str) -> None:
    name, split = calibrated_name(parent), Split(split_name)
    predictions = read_published(paths.predictions(parent, split_name))
    if not predictions:
        if split_name == "dev":  # of a long run that has not been made
            write_json(paths.record(name, "run"), {"name": name})
        publish(name, split_name, {})
        return
    ratings = split.ordered(predictions)
    if split_name == "dev":
        fitted = calibration.fit(ratings, split.labels)
        # The parent's record is what ties the map to one model.
        record = brief_record(paths.record(parent, "run"))
        record |= {"name": name, "calibration": fitted.model_dump()}
        write_json(paths.record(name, "run"), record)
        ratings = calibration.cross_validated(ratings, split.labels, split.homonyms)
    else:
        stored = json.loads(paths.record(name, "run").read_bytes())["calibration"]
        ratings = calibration.apply(Calibration.model_validate(stored), ratings)
    publish(name, split_name, by_id(split.ids, ratings))


if __name__ == "__main__":
    run(main)
