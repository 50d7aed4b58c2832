"""`ambistory export`"""

import io
import re
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from matplotlib.figure import Figure

from ..core.errors import UserError, warn
from ..report.ablation import ablations
from ..report.drawing import NARROW, styled
from ..report.figures import ablation_figure, overview, system_figures
from ..report.leaderboard import leaderboard
from ..report.tables import ablation_tables, against, leaderboard_tables
from ..runs.results import Result, Store
from ..runs.status import Status
from ..stats.splits import scored_splits
from .exported import write_export


def chosen_names(arguments: Namespace, store: Store) -> list[str]:
    """The rows to export: those of `--systems` or else all, and the baseline."""
    names = arguments.systems.replace(",", " ").split() if arguments.systems else list(store.rows)
    names += [arguments.baseline] if arguments.baseline else []
    return list(dict.fromkeys(store.row(name).name for name in names))


def leave_out_stale(status: Status, results: list[Result], splits: Collection[str]) -> list[str]:
    """Name each figure of these results that is not current, and any file that was altered."""
    stale = []
    for result in results:
        parts = [part for part in status.stale_splits(result) if part in splits]
        stale += [f"{result.label} on {part}" for part in parts]
        for reason in status.of_whole(result) if parts else ():
            if reason.restoring and reason.is_own:
                warn(reason.text)
    if stale:
        warn(f"left out as stale: {', '.join(stale)}. `ambistory status` says why.")
    return stale


def pdf_of(figure: Figure) -> bytes:
    """A figure as a PDF that is the same on every run."""
    file = io.BytesIO()
    figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def main(arguments: Namespace) -> None:
    status, both = Status(Path()), scored_splits()
    names, snapshot = chosen_names(arguments, status.store), status.store.snapshot
    splits = {name: split for name, split in both.items() if arguments.split in (None, name)}
    entries = leaderboard(status.current, both, names)
    entries = [entry for entry in entries if splits.keys() & entry.scores.keys()]
    results = (
        [status.store.row(name) for name in names] if arguments.systems else status.store.results
    )
    stale = leave_out_stale(status, results, splits)
    baseline = next((entry for entry in entries if entry.name == arguments.baseline), None)
    if not entries or (arguments.baseline and not baseline):
        subject = f"{arguments.baseline} has" if entries else "there are"
        raise UserError(f"{subject} no current results to export: see `ambistory status`")
    if arguments.systems and (absent := set(names) - {entry.name for entry in entries}):
        warn(f"{', '.join(sorted(absent))}: no current {' or '.join(splits)} predictions")

    tests = against(baseline, entries, splits) if baseline else {}
    texts = {"leaderboard": leaderboard_tables(entries, list(splits), baseline, tests)}
    tables = [] if arguments.systems else [t for t in ablations(status, both) if t.current]
    with styled():
        figures = {"leaderboard": overview(entries, list(splits), NARROW)}
        for position, table in enumerate(tables, 1):
            texts[f"ablation_{position}"] = ablation_tables(table, list(splits))
            figures[f"ablation_{position}"] = ablation_figure(table, NARROW)
        for entry in entries:
            stem = re.sub(r"[^\w-]", "_", entry.name)
            figures |= {f"{stem}_{x.key}": x.figure for x in system_figures(entry, splits)}
        files = {
            f"figures/{name}.pdf": pdf_of(figure) for name, figure in figures.items() if figure
        }
    files |= {name + end: text.encode() for name in texts for end, text in texts[name].items()}
    provenance = {
        "sample": snapshot.is_sample,
        "intervals": "95%, from resampling homonyms; differences cover seeds, given three a side",
        "sha256": {split: found["sha256"] for split, found in snapshot.validation.items()},
        "systems": {entry.name: entry.result.stored for entry in entries},
        "baseline": arguments.baseline,
        "ablations": [
            {"common": table.common, "reference": table.manifest.stored} for table in tables
        ],
        "left_out_as_stale": stale,
        "accepted": status.store.accepted(),
    }
    write_export(arguments.dir, files, provenance)
    print(arguments.dir)
