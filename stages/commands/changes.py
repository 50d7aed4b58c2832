"""`ambistory changes`: the comparison for a pull request, and the results that it made stale."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from flows.staleness import stale_results

from ..core import paths
from ..core.files import write_text
from ..html.render import render
from ..results.changes import changed_parameters, changed_scores
from ..results.leaderboard import is_sample
from ..results.snapshot import Snapshot
from ..results.splits import Split


def main(arguments: Namespace) -> None:
    base, head = Snapshot(arguments.base), Snapshot(arguments.revision)
    prepared = paths.prepared("dev").is_file()
    changes = changed_scores(base, head, Split("dev") if prepared else None)
    stale = stale_results(Path(), head.commit)
    already = stale_results(Path(), base.commit) if stale and base.results else []
    values = {
        "base": base.label,
        "head": head.label,
        "has_base": bool(base.results),
        "sample": is_sample(head),
        "parameters": changed_parameters(base, head) if base.results else [],
        "stale": [name for name in stale if name not in already],
        "already_stale": [name for name in stale if name in already],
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
