"""`ambistory changes`: the comparison for a pull request, and the results that it made stale."""

import json
import re
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from ..core.errors import UserError
from ..core.files import digest, write_text
from ..report.comparison import Comparison, Staleness
from ..runs.plans import LIBRARIES
from ..runs.remedies import Remedies
from ..runs.results import Store
from ..runs.status import Status
from ..stats.splits import Split
from ..workspace import paths
from ..workspace.git import branching_point
from ..workspace.pipeline import checked_out
from ..workspace.snapshot import Snapshot

TRACKED_ONLY = (
    "A commit or experiment holds only the files that git tracked. If one is missing from it,"
    " `git add` it and make that again, or name no revision, to compare the working tree."
)


def _pinned_libraries(root: Path) -> list[str]:
    """Every revision is planned with the installed libraries, which would hide who upgraded one."""
    file = root / paths.CONSTRAINTS
    pins = file.read_text(encoding="utf-8").splitlines() if file.is_file() else []
    numerical = {name for names in LIBRARIES.values() for name in names}
    return [pin for pin in pins if re.split(r"[^\w-]", pin)[0] in numerical]


def causes_of(status: Status) -> dict[str, set[str]]:
    """For each stale row and the report, a hash of each thing that has changed, as it is now."""
    pins, causes = _pinned_libraries(status.root), {}
    for result in (*status.store.rows.values(), status.report):
        if reasons := status.of_whole(result):
            causes[result.name] = {digest([one.stage, one.state, pins]) for one in reasons}
    return causes


def inherited_causes(base: Store) -> set[str]:
    """What was stale before this change. A further change to the same thing is a new cause."""
    if base.scored:
        # A base that cannot be planned excuses nothing.
        with suppress(UserError), checked_out(Path(), base.snapshot.commit) as root:
            return set().union(*causes_of(Status(root)).values())
    return set()


def staleness_of(status: Status, base: Store) -> Staleness:
    """What is stale now. A long run is listed apart: no pull request can be asked to repeat it."""
    causes, rows = causes_of(status), status.store.rows
    inherited = inherited_causes(base) if causes else set()
    long = [name for name in causes if name in rows and rows[name].kind == "long"]
    causes = {name: found for name, found in causes.items() if name not in long}
    new = [name for name in causes if causes[name] - inherited]
    return Staleness(
        stale=new,
        already_stale=[name for name in causes if name not in new],
        stale_long_runs=long,
        stale_on_dev=[name for name, row in rows.items() if "dev" in status.stale_splits(row)],
        why_stale=Remedies(status).stale_rows,
    )


def main(arguments: Namespace) -> None:
    """Print the comparison, and write it as reports/changes.html."""
    at_head, at_base = Snapshot(arguments.revision), Snapshot(arguments.base)
    fork = branching_point(Path(), arguments.base, at_head.commit or "HEAD")
    if fork and fork != at_base.commit:
        at_base = Snapshot(fork)
        at_base.label = f"{arguments.base} at the branching point"
    base, head = Store.of(at_base), Store.of(at_head)
    try:
        with checked_out(Path(), at_head.commit) as root:
            staleness = staleness_of(Status(root), base)
    except UserError as error:
        if not at_head.commit:
            raise
        raise UserError(f"at {at_head.commit[:7]}: {error}\n{TRACKED_ONLY}") from None
    dev = Split("dev") if paths.prepared("dev").is_file() else None
    comparison = Comparison(base, head, dev, staleness)
    write_text(paths.REPORTS / "changes.html", comparison.page("changes.html"))
    if arguments.json:
        print(json.dumps(comparison.as_json(), default=str))
    else:
        print(comparison.page("changes.md"), end="")
    if arguments.check and staleness.stale:
        sys.exit("error: some results are stale: `ambistory status` says what mends them")
