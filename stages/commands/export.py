"""`ambistory export`"""

import io
import re
from argparse import Namespace
from pathlib import Path

from matplotlib.figure import Figure

from ..core.errors import UserError, warn
from ..html.drawing import NARROW, styled
from ..html.figures import ablation_figure, overview, system_figures
from ..html.tables import ablation_tables, against, leaderboard_tables
from ..results.ablation import ablations
from ..results.carried import accepted_results
from ..results.leaderboard import is_sample, leaderboard
from ..results.rows import declared_rows, find_row
from ..results.snapshot import Snapshot
from ..results.splits import scored_splits
from ..results.standing import Standing
from ..workspace.sweeps import sweep_label
from .exported import write_export


def chosen_names(arguments: Namespace, snapshot: Snapshot) -> list[str]:
    rows = declared_rows(snapshot.params)
    names = arguments.systems.replace(",", " ").split() if arguments.systems else list(rows)
    names += [arguments.baseline] if arguments.baseline else []
    return list(dict.fromkeys(find_row(rows, name).name for name in names))


def pdf_of(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def main(arguments: Namespace) -> None:
    names = chosen_names(arguments, Snapshot())
    both = scored_splits()
    splits = {name: split for name, split in both.items() if arguments.split in (None, name)}
    standing = Standing.of(Path())
    snapshot, stale = standing.snapshot, standing.describe_stale(names, splits)
    entries = leaderboard(snapshot, both, names)
    entries = [entry for entry in entries if splits.keys() & entry.scores.keys()]
    tables = [] if arguments.systems else ablations(snapshot, both)
    stale += [sweep_label(s.name) for table in tables if not table.current for s in table.settings]
    if stale:
        warn(f"left out as stale: {', '.join(stale)}. `ambistory status` says why.")
    baseline = next((entry for entry in entries if entry.name == arguments.baseline), None)
    if not entries or (arguments.baseline and not baseline):
        subject = f"{arguments.baseline} has" if entries else "there are"
        raise UserError(f"{subject} no current results to export: see `ambistory status`")
    if arguments.systems and (absent := set(names) - {entry.name for entry in entries}):
        warn(f"{', '.join(sorted(absent))}: no current {' or '.join(splits)} predictions")

    tests = against(baseline, entries, splits) if baseline else {}
    texts = {"leaderboard": leaderboard_tables(entries, list(splits), baseline, tests)}
    tables = [table for table in tables if table.current]
    with styled():
        figures = {"leaderboard": overview(entries, list(splits), NARROW)}
        for position, table in enumerate(tables, 1):
            texts[f"ablation_{position}"] = ablation_tables(table, list(splits))
            figures[f"ablation_{position}"] = ablation_figure(table, NARROW)
        for entry in entries:
            stem = re.sub(r"[^\w-]", "_", entry.name)
            figures |= {
                f"{stem}_{x.key}": x.figure for x in system_figures(entry, snapshot, splits)
            }
        files = {
            f"figures/{name}.pdf": pdf_of(figure) for name, figure in figures.items() if figure
        }
    files |= {name + end: text.encode() for name in texts for end, text in texts[name].items()}
    provenance = {
        "sample": is_sample(snapshot),
        "intervals": "95%, from resampling homonyms; differences cover seeds, given three a side",
        "sha256": {split: found["sha256"] for split, found in snapshot.validation.items()},
        "systems": {entry.name: entry.run for entry in entries},
        "baseline": arguments.baseline,
        "ablations": [{"common": table.common, "reference": table.run} for table in tables],
        "left_out_as_stale": stale,
        "accepted": accepted_results(Snapshot()),
    }
    write_export(arguments.dir, files, provenance)
    print(arguments.dir)
