"""Write the report from committed results, so that it rebuilds on a clone with no models."""

from pathlib import Path

from ..core.errors import run
from ..core.files import write_text
from ..runs.status import Status
from ..stats.splits import scored_splits
from ..workspace import paths
from .ablation import ablations
from .explorer import explorer_page
from .leaderboard import leaderboard
from .pages import report_page, summary_page


def main() -> None:
    """The `report` stage: write the report, its summary and the explorer under reports/."""
    status, splits = Status(Path(), just_reproduced=True), scored_splits()
    entries = leaderboard(status.current, splits)
    stale = [name for name, row in status.store.rows.items() if "dev" in status.stale_splits(row)]
    report = report_page(entries, status.store, splits, ablations(status, splits), stale)
    write_text(paths.REPORTS / "index.html", report)
    write_text(paths.REPORTS / "summary.md", summary_page(entries, status.store))
    write_text(paths.REPORTS / "explorer.html", explorer_page(entries, status.store, splits))


if __name__ == "__main__":
    run(main)
