"""`ambistory export`"""

import csv
import io
import re
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.files import write_json, write_text
from ..html import charts
from ..html.figures import overview, system_figures
from ..html.render import number, render
from ..results.ablation import ablations
from ..results.intervals import Estimate
from ..results.leaderboard import is_sample, leaderboard
from ..results.snapshot import Snapshot
from ..results.splits import scored_splits

Row = dict[str, Any]


def spreadsheet_text(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value


def latex_cell(value: object) -> str:
    if isinstance(value, Estimate):
        bounds = "" if value.low is None else f" ({number(value.low)}, {number(value.high)})"
        return number(value.value) + bounds
    return number(value) if value is None or isinstance(value, float) else str(value)


def write_table(stem: Path, rows: list[Row]) -> None:
    header = list(dict.fromkeys(column for row in rows for column in row))
    cells = [[latex_cell(row.get(column)) for column in header] for row in rows]
    titles = [column.replace("_", " ") for column in header]
    write_text(stem.with_suffix(".tex"), render("table.tex", header=titles, rows=cells))
    flat: list[Row] = [{} for _ in rows]
    for row, spread in zip(rows, flat, strict=True):
        for column, value in row.items():
            spread[column] = value.value if isinstance(value, Estimate) else spreadsheet_text(value)
            if isinstance(value, Estimate):
                spread |= {f"{column}_low": value.low, f"{column}_high": value.high}
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for row in flat for column in row)))
    writer.writeheader()
    writer.writerows(flat)
    write_text(stem.with_suffix(".csv"), text.getvalue())


def main(arguments: Namespace) -> None:
    folder, snapshot, splits = arguments.dir, Snapshot(), scored_splits()
    if not (entries := leaderboard(snapshot, splits)):
        raise UserError("there are no results to export: run `dvc repro`")
    rows = [
        {
            "system": entry.name,
            "profile": entry.run["profile"],
            **{
                f"{split}_{metric}": estimate
                for split, scores in entry.scores.items()
                for metric, estimate in scores.items()
            },
            "published_test_combined": entry.published and entry.published.combined,
        }
        for entry in entries
    ]
    write_table(folder / "leaderboard", rows)
    tables = ablations(snapshot, splits)
    for position, table in enumerate(tables, 1):
        rows = [
            {
                "setting": setting.name,
                "seeds": len(setting.seeds),
                **{f"{split}_mean": setting.mean[split] for split in splits},
                **{f"{split}_sd": setting.sd[split] for split in splits},
                **{f"{split}_difference": found for split, found in setting.difference.items()},
                "published_test_combined": setting.published and setting.published.combined,
            }
            for setting in table.settings
        ]
        write_table(folder / f"ablation_{position}", rows)
    (folder / "figures").mkdir(exist_ok=True)
    with charts.styled():
        figures = {"leaderboard": overview(entries)}
        for entry in entries:
            name = re.sub(r"[^\w-]", "_", entry.name)
            for item in system_figures(entry, snapshot, splits):
                figures[f"{name}_{item.key}"] = item.figure
        for name, figure in figures.items():
            if figure:
                figure.savefig(folder / "figures" / f"{name}.pdf", metadata={"CreationDate": None})
    provenance = {
        "sample": is_sample(snapshot),
        "intervals": "95%, from resampling homonyms; only the ablation's also cover seeds",
        "sha256": {split: found["sha256"] for split, found in snapshot.validation.items()},
        "systems": {entry.name: entry.run for entry in entries},
        "ablations": [{"common": table.common, "reference": table.run} for table in tables],
    }
    write_json(folder / "provenance.json", provenance)
    print(folder)
