"""Publish predictions that were made elsewhere, as a row."""

from .core.errors import run
from .core.files import content_hash, write_json
from .inputs.gold import read_gold
from .inputs.predictions import read_predictions
from .runs.publishing import publish
from .stats.splits import Split
from .workspace import paths


def main(name: str, split_name: str) -> None:
    file, predictions = paths.imported(name, split_name), {}
    if file.is_file():
        gold = read_gold(paths.raw(split_name))
        found = dict(zip(gold.ids, read_predictions(file, gold, refuse_gold=True), strict=True))
        predictions = {row: found[row] for row in Split(split_name).ids}
    if split_name == "dev":
        checksum = content_hash(file) if predictions else None
        write_json(paths.record(name, "run"), {"name": name, "dev_sha256": checksum})
    publish(name, split_name, predictions)


if __name__ == "__main__":
    run(main)
