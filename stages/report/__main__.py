"""Write the report from committed results, so that it rebuilds on a clone with no models."""

from pathlib import Path

from ..core.errors import run
from ..core.files import write_text
from ..runs.status import Status
from ..stats.splits import scored_splits
from ..workspace import paths
from .leaderboard import leaderboard
from .pages import explorer_page, report_page, summary_page


def main() -> None:
    status, splits = Status(Path(), just_reproduced=True), scored_splits()
    entries = leaderboard(status.current, splits)
    write_text(paths.REPORTS / "index.html", report_page(entries, status, splits))
    write_text(paths.REPORTS / "summary.md", summary_page(entries, status.store))
    write_text(paths.REPORTS / "explorer.html", explorer_page(entries, status.store, splits))


if __name__ == "__main__":
    run(main)
