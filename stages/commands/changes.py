"""`ambistory changes`: the comparison for a pull request, and the results that it made stale."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from flows.staleness import stale_stages

from ..core import paths
from ..core.files import write_text
from ..html.render import render
from ..results.changes import changed_parameters, changed_scores
from ..results.leaderboard import is_sample
from ..results.snapshot import CALIBRATED, Snapshot
from ..results.splits import Split

DEV_ROW_SUFFIXES = {"score_dev": "", "calibrate_dev": CALIBRATED}


def results_of(stages: list[str]) -> list[str]:
    """Systems by name, and `report`."""
    return list(dict.fromkeys(stage.rpartition("@")[2] for stage in stages))


def dev_rows_of(stages: list[str]) -> list[str]:
    """An experiment on dev alone leaves a system's test results stale, but not its dev score."""
    parts = (stage.partition("@") for stage in stages)
    return [name + DEV_ROW_SUFFIXES[kind] for kind, _, name in parts if kind in DEV_ROW_SUFFIXES]


def main(arguments: Namespace) -> None:
    base, head = Snapshot(arguments.base), Snapshot(arguments.revision)
    prepared = paths.prepared("dev").is_file()
    changes = changed_scores(base, head, Split("dev") if prepared else None)
    stages = stale_stages(Path(), head.commit)
    stale = results_of(stages)
    already = results_of(stale_stages(Path(), base.commit)) if stale and base.results else []
    values = {
        "base": base.label,
        "head": head.label,
        "has_base": bool(base.results),
        "sample": is_sample(head),
        "parameters": changed_parameters(base, head) if base.results else [],
        "stale": [name for name in stale if name not in already],
        "already_stale": [name for name in stale if name in already],
        "stale_on_dev": dev_rows_of(stages),
    }
    markdown = render("changes.md", changes=changes, **values)
    write_text(paths.REPORTS / "changes.html", render("changes.html", changes=changes, **values))
    if arguments.json:
        values |= {"changes": [asdict(change) for change in changes], "markdown": markdown}
        print(json.dumps(values, default=str))
    else:
        print(markdown, end="")
    if arguments.check and values["stale"]:
        sys.exit("error: some results are stale: run `make update`, and commit them")
