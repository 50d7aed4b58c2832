"""The user's own rows, written back with a rating beside each."""

import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.files import json_text, staged, write_text
from ..core.spreadsheets import delimited
from ..inputs.rows import Records

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl")


def check_output(target: Path, source: Path) -> None:
    if target.suffix.lower() not in FORMATS or target.is_dir():
        raise UserError(f"{target}: --output must name a file ending in {', '.join(FORMATS)}")
    if target.exists() and target.samefile(source):
        raise UserError(f"{target}: --output must not be the file that is rated")


def write_rated(target: Path, records: Records, ratings: Sequence[float]) -> None:
    columns = list(dict.fromkeys(column for row in records.rows for column in row.fields))
    names = itertools.chain(["rating", "prediction"], (f"rating_{n}" for n in itertools.count(2)))
    added = next(name for name in names if name not in columns)
    headings = [records.headings.get(column, column) for column in columns] + [added]
    rows = [
        [*(_plain(record.fields.get(column)) for column in columns), rating]
        for record, rating in zip(records.rows, ratings, strict=True)
    ]
    kind = target.suffix.lower()
    if kind in (".csv", ".tsv"):
        write_text(target, delimited([headings, *rows], "," if kind == ".csv" else "\t"))
    elif kind == ".xlsx":
        _write_workbook(target, [headings, *rows])
    else:
        keys = [heading or key for heading, key in zip(headings, [*columns, added], strict=True)]
        objects = [dict(zip(keys, row, strict=True)) for row in rows]
        if kind == ".parquet":
            _write_parquet(target, objects)
        else:
            lines = [json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in objects]
            text = "".join(lines) if kind == ".jsonl" else json_text([*map(json.loads, lines)])
            write_text(target, text)


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and value != value else value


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
