"""The user's own rows, written back with a rating beside each."""

import itertools
import json
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.files import json_text, staged, write_text
from ..core.spreadsheets import delimited
from ..inputs.rows import RawTable

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl")


def check_output(target: Path, source: Path) -> None:
    """Refuse, before any rating is made, a `target` of no known format or that is `source`."""
    if target.suffix.lower() not in FORMATS or target.is_dir():
        raise UserError(f"{target}: --output must name a file ending in {', '.join(FORMATS)}")
    if target.exists() and target.samefile(source):
        raise UserError(f"{target}: --output must not be the file that is rated")


def write_rated(target: Path, table: RawTable, ratings: Sequence[float]) -> None:
    """Write the table with a last column of ratings, in the format that `target` ends in."""
    columns = table.filled_columns()
    rows = [
        [*(_without_nan(row.fields.get(column)) for column in columns), rating]
        for row, rating in zip(table.rows, ratings, strict=True)
    ]
    columns.append(_rating_column(columns))
    headings = [table.headings.get(column, column) for column in columns]
    kind = target.suffix.lower()
    if kind in (".csv", ".tsv"):
        write_text(target, delimited([headings, *rows], "," if kind == ".csv" else "\t"))
    elif kind == ".xlsx":
        _write_workbook(target, [headings, *rows])
    else:
        # A heading may be blank, but a key may not.
        keys = [heading or column for heading, column in zip(headings, columns, strict=True)]
        objects = [dict(zip(keys, row, strict=True)) for row in rows]
        if kind == ".parquet":
            _write_parquet(target, objects)
        else:
            _write_json(target, objects, as_lines=kind == ".jsonl")


def _rating_column(taken: list[str]) -> str:
    """A name for the ratings that overwrites none of the user's columns."""
    numbered = (f"rating_{number}" for number in itertools.count(2))
    names = itertools.chain(["rating", "prediction"], numbered)
    return next(name for name in names if name not in taken)


def _without_nan(value: object) -> object:
    return None if isinstance(value, float) and math.isnan(value) else value


def _write_json(target: Path, rows: list[dict[str, Any]], as_lines: bool) -> None:
    # What JSON has no type for, such as a workbook's dates, becomes text.
    lines = [json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows]
    if as_lines:
        write_text(target, "".join(lines))
    else:
        write_text(target, json_text([json.loads(line) for line in lines]))


def _write_workbook(target: Path, rows: list[list[Any]]) -> None:
    from openpyxl import Workbook

    book = Workbook()
    for i, row in enumerate(rows, 1):
        for j, value in enumerate(row, 1):
            if isinstance(value, str | list | dict):
                # A workbook cannot hold control characters.
                text = re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f]", " ", str(value))
                book.active.cell(i, j, text).data_type = "s"  # never a formula
            else:
                book.active.cell(i, j, value)
    with staged(target) as draft:
        book.save(draft)


def _write_parquet(target: Path, rows: list[dict[str, Any]]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pa.Table.from_pylist(rows)
    except pa.ArrowException as error:
        raise UserError(
            f"{target}: a column mixes types, which Parquet cannot hold: {error}"
        ) from None
    with staged(target) as draft:
        pq.write_table(table, draft)
