"""Write the report from committed results, so that it rebuilds on a clone with no models."""

from pathlib import Path

from .core.errors import run
from .core.files import write_text
from .html.pages import explorer_page, report_page, summary_page
from .results.leaderboard import leaderboard
from .results.snapshot import Snapshot
from .results.splits import scored_splits
from .workspace import paths
from .workspace.graph import Pipeline
from .workspace.long import finished_runs, out_of_date


def main() -> None:
    # DVC has just rerun every other row that was stale.
    stale = out_of_date(Pipeline(Path())) if finished_runs(Path()) else []
    snapshot = Snapshot(without=[file for name in stale for file in paths.results(name)])
    splits = scored_splits()
    entries = leaderboard(snapshot, splits)
    write_text(paths.REPORTS / "index.html", report_page(entries, snapshot, splits, stale))
    write_text(paths.REPORTS / "summary.md", summary_page(entries, snapshot))
    write_text(paths.REPORTS / "explorer.html", explorer_page(entries, snapshot, splits))


if __name__ == "__main__":
    run(main)
