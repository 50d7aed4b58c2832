"""Write the report from committed results, so that it rebuilds on a clone with no models."""

from .core.errors import run
from .core.files import write_text
from .html.pages import explorer_page, report_page, summary_page
from .results.leaderboard import leaderboard
from .results.snapshot import Snapshot
from .results.splits import scored_splits
from .workspace import paths


def main() -> None:
    snapshot, splits = Snapshot(), scored_splits()
    entries = leaderboard(snapshot, splits)
    write_text(paths.REPORTS / "index.html", report_page(entries, snapshot, splits))
    write_text(paths.REPORTS / "summary.md", summary_page(entries, snapshot))
    write_text(paths.REPORTS / "explorer.html", explorer_page(entries, snapshot, splits))


if __name__ == "__main__":
    run(main)
