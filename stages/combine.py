"""Publish the weighted mean of other rows, as a row."""

import json

from .core.errors import run
from .core.files import write_json
from .core.submission import by_id
from .results import ensembles
from .results.publishing import publish, read_published
from .results.rows import ensemble_record, stated_weights
from .results.splits import Split
from .workspace import paths
from .workspace.plans import read_plan


def main(name: str, split_name: str) -> None:
    plan, split = read_plan(name, "combine"), Split(split_name)
    copies = {row: paths.member(name, row, split_name) for row in plan["members"]}
    found = [read_published(copy.with_suffix(".jsonl")) for copy in copies.values()]
    members = [split.ordered(predictions) for predictions in found] if all(found) else []
    fitted = plan["weights"] == "fit"
    if split_name == "dev":
        records = {
            row: json.loads(c.with_suffix(".json").read_bytes()) for row, c in copies.items()
        }
        if fitted:
            weights = ensembles.fit(members, split.labels)
        else:
            weights = stated_weights(plan["weights"], plan["members"])
        write_json(paths.record(name, "run"), ensemble_record(name, records, weights, fitted))
    else:
        weights = list(json.loads(paths.record(name, "run").read_bytes())["weights"].values())
    if not members:
        publish(name, split_name, {})
    elif fitted and split_name == "dev":
        held_out = ensembles.cross_validated(members, split.labels, split.homonyms)
        publish(name, split_name, by_id(split.ids, held_out))
    else:
        publish(name, split_name, by_id(split.ids, ensembles.apply(weights, members)))


if __name__ == "__main__":
    run(main)
