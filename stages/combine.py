"""Publish the weighted mean of other rows, as a row."""

from .artifacts import read_planned
from .core.errors import run
from .core.files import write_json
from .core.submission import by_id
from .runs.publishing import brief_record, publish, read_published
from .stats import ensembles
from .stats.ensembles import Ensemble
from .stats.splits import Split
from .workspace import paths


def main(name: str, split_name: str) -> None:
    plan, split = read_planned(name, "combine"), Split(split_name)
    copies = {row: paths.member(name, row, split_name) for row in plan["members"]}
    found = [read_published(copy.with_suffix(".jsonl")) for copy in copies.values()]
    members = [split.ordered(predictions) for predictions in found] if all(found) else []
    if split_name == "dev":
        if members and plan["weights"] == "fit":
            weights = dict(zip(copies, ensembles.fit(members, split.labels), strict=True))
            ensemble = Ensemble(weights=weights, fitted=True)
        else:
            ensemble = Ensemble.stated(plan["weights"], plan["members"])
        # The members' records are what ties a weight to one model.
        records = {row: brief_record(copy.with_suffix(".json")) for row, copy in copies.items()}
        record = {"name": name, **ensemble.model_dump(), "members": records}
        write_json(paths.record(name, "run"), record)
    else:
        ensemble = Ensemble.model_validate_json(paths.record(name, "run").read_bytes())
    if not members:
        publish(name, split_name, {})
        return
    if ensemble.fitted and split_name == "dev":
        ratings = ensembles.cross_validated(members, split.labels, split.homonyms)
    else:
        ratings = ensembles.apply(list(ensemble.weights.values()), members)
    publish(name, split_name, by_id(split.ids, ratings))


if __name__ == "__main__":
    run(main)
