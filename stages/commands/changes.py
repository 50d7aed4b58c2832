"""`ambistory changes`: the comparison for a pull request, and the results that it made stale."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.files import write_text
from ..html.comparison import parameter_diff, sentence_of
from ..html.render import render
from ..results.carried import newly_carried
from ..results.changes import UNTOUCHED, changed_parameters, changed_scores
from ..results.leaderboard import notices
from ..results.snapshot import Snapshot
from ..results.splits import Split
from ..results.status import Status, by_reasons
from ..workspace import paths
from ..workspace.git import branching_point
from ..workspace.staleness import LONG, pipeline_at, stale_files, stale_in, stale_stages


def results_of(stages: Iterable[str]) -> list[str]:
    """Rows by name, and stages such as `report`."""
    return list(dict.fromkeys(stage.rpartition("@")[2] for stage in stages))


def inherited_causes(base: Snapshot) -> set[str]:
    """What was stale before this change. A change to a stale stage's inputs is a new cause."""
    with suppress(UserError):  # a base that cannot be planned excuses nothing
        if base.results:
            return {c for stage in stale_stages(Path(), base.commit).values() for c in stage.causes}
    return set()


def main(arguments: Namespace) -> None:
    head, base = Snapshot(arguments.revision), Snapshot(arguments.base)
    fork = branching_point(Path(), arguments.base, head.commit or "HEAD")
    if fork and fork != base.commit:
        base = Snapshot(fork)
        base.label = f"{arguments.base} at the branching point"
    changes = changed_scores(base, head, Split("dev") if paths.prepared("dev").is_file() else None)
    with pipeline_at(Path(), head.commit) as pipeline:
        stages = stale_in(pipeline)
        stale_rows = Status(pipeline).stale_rows if stages else []
    carried = newly_carried(base, head)
    inherited = inherited_causes(base) if stages else set()
    stale = results_of(name for name, stage in stages.items() if stage.causes - inherited)
    long = results_of(name for name in stages if name.startswith(LONG))
    files = stale_files(stages)
    values: dict[str, Any] = {
        "base": base.label,
        "head": head.label,
        "base_commit": base.commit,
        "head_commit": head.commit,
        "has_base": bool(base.results),
        **notices(head),
        "parameters": changed_parameters(base, head) if base.results else [],
        "stale": stale,
        "already_stale": [name for name in results_of(stages) if name not in stale + long],
        "stale_long_runs": long,
        "carried_over": list(map(asdict, carried)),
        # An experiment on dev alone leaves a system's test results stale, but not its dev score.
        "stale_on_dev": [name for name in head.results if paths.predictions(name, "dev") in files],
    }
    shown = values | {
        "changes": [change for change in changes if change.verdict != UNTOUCHED],
        "untouched": [change.name for change in changes if change.verdict == UNTOUCHED],
        "sentence": sentence_of(changes, bool(base.results), carried),
        "why_stale": by_reasons(stale_rows),
        "diff": parameter_diff(values["parameters"]),
    }
    markdown = render("changes.md", **shown)
    write_text(paths.REPORTS / "changes.html", render("changes.html", **shown))
    if arguments.json:
        values |= {"changes": [asdict(change) for change in changes], "markdown": markdown}
        values["why_stale"] = list(map(asdict, stale_rows))
        print(json.dumps(values, default=str))
    else:
        print(markdown, end="")
    if arguments.check and stale:
        sys.exit("error: some results are stale: `ambistory status` says what mends them")
