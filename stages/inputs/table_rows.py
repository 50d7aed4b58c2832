"""Rows from a table: delimited text, an Excel sheet, Parquet or a DataFrame."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

from ..core.errors import UserError, first_few
from .container import TITLE_ROWS
from .limits import (
    MAX_BYTES,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_LINES,
    MAX_ROWS,
    too_large,
    too_long,
    too_wide,
)
from .rows import HEADER_WORDS, Record, Records, column_name
from .values import is_blank, text_lines

if TYPE_CHECKING:
    import pandas as pd

Cells = Sequence[Any]
DELIMITERS = ",;\t|"
QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def read_delimited(name: str, text: str) -> Records:
    start = [line[: 10**4] for line in islice(text_lines(text), TITLE_ROWS)]
    guesses = [
        (*_find_header([next(_csv([line], delimiter), []) for line in start]), delimiter)
        for delimiter in DELIMITERS
    ]
    merit, skipped, delimiter = max(guesses, key=lambda guess: guess[0])
    if not any(merit):
        raise UserError(
            f"{name}: not JSON, and not a table with a header row such as `id,prediction` or"
            f" `homonym,judged_meaning,sentence`. Line 1 starts {text.lstrip()[:40]!r}"
        )
    rows = _split(name, text, delimiter, skipped)
    return _from_cells(Records(name, "CSV"), rows, f"put quotes around any {delimiter!r} in a cell")


def read_workbook(name: str, data: bytes) -> Records:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not keep
            sheets = _read_sheets(name, data)
    except UserError:
        raise
    except Exception as error:  # openpyxl has no error class for a damaged file
        raise UserError(f"{name}: the workbook cannot be read: {error}") from None
    headers = {t: _find_header([c for _, c in rows[:TITLE_ROWS]]) for t, rows in sheets.items()}
    if len(tables := [title for title, ((known, _), _) in headers.items() if known]) > 1:
        raise UserError(f"{name}: the sheets {first_few(tables)} each hold a table: keep one")
    title = max(headers, key=lambda title: headers[title][0], default="")
    rows = sheets[title][headers[title][1] :] if sheets else []
    # A sheet stores no empty cell at a row's end.
    padded = ((place, [*cells, *[None] * (len(rows[0][1]) - len(cells))]) for place, cells in rows)
    return _from_cells(Records(name, "Excel"), padded)


def _read_sheets(name: str, data: bytes) -> dict[str, list[tuple[str, Cells]]]:
    """Their rows that hold something. pandas would fill in all the space around one stray cell."""
    from openpyxl import load_workbook

    sheets: dict[str, list[tuple[str, Cells]]] = {}
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()
        rows, widest = sheets.setdefault(sheet.title, []), 0
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            widest = max(widest, len(cells))
            if number > MAX_LINES or widest * len(rows) > MAX_CELLS:
                raise too_large(name)
            if cells and not all(map(is_blank, cells)):
                rows.append((f"row {number}", cells))
    return sheets


def read_parquet(name: str, data: bytes) -> Records:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(data))
        if file.metadata.num_rows > MAX_ROWS:
            raise too_long(name)
        if file.metadata.num_columns > MAX_COLUMNS:
            raise too_wide(name)
        size = 0
        for batch in file.iter_batches(64):  # a value stored once can fill every row
            if (size := size + batch.nbytes) > MAX_BYTES:
                raise too_large(name)
        frame = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name}: the Parquet file cannot be read: {error}") from None
    return from_frame(Records(name, "Parquet"), frame)


def from_frame(records: Records, frame: "pd.DataFrame") -> Records:
    """Its index is a column too, as `to_csv` writes it, unless it only counts the rows."""
    if len(frame) > MAX_ROWS:
        raise too_long(records.name)
    if len(frame.columns) > MAX_COLUMNS:
        raise too_wide(records.name)
    headings, values = list(frame.columns), frame.astype(object).where(frame.notna(), None)
    table = [[x.tolist() if hasattr(x, "tolist") else x for x in row] for row in values.to_numpy()]
    for level, title in enumerate(frame.index.names):
        index = frame.index.get_level_values(level).tolist()
        if title not in headings and (title or index != list(range(len(frame)))):
            headings.insert(0, str(title or ""))
            table = [[label, *cells] for label, cells in zip(index, table, strict=True)]
    rows = [(f"row {number}", cells) for number, cells in enumerate(table, 1)]
    return _from_cells(records, [("the header", headings), *rows], gaps=False)


def _csv(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _find_header(rows: list[Cells]) -> tuple[tuple[int, int], int]:
    """How like a header the likeliest row is, and its position, since titles may come before it.

    Without a heading that we know, it is the first row that is as wide as the next.
    """
    filled = [[column_name(str(cell)) for cell in cells if not is_blank(cell)] for cells in rows]
    merits = [
        (len(HEADER_WORDS & set(names)), len(cells) * (len(cells) == len(below) and len(names) > 1))
        if len(cells) > 1
        else (0, 0)
        for names, (cells, below) in zip(filled, pairwise([*rows, *rows[-1:]]), strict=True)
    ]
    best = max(range(len(rows)), key=lambda i: (merits[i][0], merits[i][1] > 0), default=0)
    return merits[best] if rows else (0, 0), best


def _split(name: str, text: str, delimiter: str, skipped: int) -> Iterator[tuple[str, Cells]]:
    def lines() -> Iterator[str]:
        return islice(text_lines(text), skipped, None)

    # Most tools quote nothing between tabs, so there a line of dialogue keeps its marks.
    if delimiter == "\t" and len({line.count("\t") for line in lines() if line.strip()}) == 1:
        for number, line in enumerate(lines(), skipped + 1):
            cells = [(cell, QUOTED.fullmatch(cell.strip())) for cell in line.split("\t")]
            yield f"line {number}", [m[1].replace('""', '"') if m else c.strip() for c, m in cells]
        return
    reader = _csv(lines(), delimiter, strict=True)
    try:
        for row in reader:
            yield f"line {reader.line_num + skipped}", row
    except csv.Error as error:
        raise UserError(f"{name}: line {reader.line_num + skipped} is not CSV: {error}") from None


def _from_cells(
    records: Records, rows: Iterable[tuple[str, Cells]], advice: str = "", gaps: bool = True
) -> Records:
    """The first row is the header. With `gaps`, empty rows only space the table out."""
    rows = iter(rows)
    place, headings = next(rows, ("", []))
    headings = ["" if heading is None else heading for heading in headings]
    while headings and is_blank(headings[-1]):
        headings.pop()
    columns, names = records.columns(place, headings), [column_name(str(h)) for h in headings]
    for place, cells in rows:
        if gaps and all(map(is_blank, cells)):
            continue
        if len(cells) < len(columns) or not all(map(is_blank, cells[len(columns) :])):
            mend = "give every row all its cells, empty or not"
            mend = mend if len(cells) < len(columns) else advice or "give every column a heading"
            raise UserError(
                f"{records.name}: {place} has {len(cells)} cells under {len(columns)} headings:"
                f" {mend}"
            )
        cells = cells[: len(columns)]
        if any(isinstance(c, str) and c.strip("\ufeff ").lower() in HEADER_WORDS for c in cells):
            again = [column_name(str(cell)) for cell in cells]
            if again == names:  # two files, one after the other
                continue
            if len(HEADER_WORDS & set(again)) > 1:
                raise UserError(f"{records.name}: {place} is a second header, unlike the first")
        records.rows.append(Record(place, dict(zip(columns, cells, strict=True))))
        if len(records.rows) > MAX_ROWS:
            raise too_long(records.name)
    for column, name in zip(columns, names, strict=True):
        if not name and all(is_blank(row.fields[column]) for row in records.rows):  # a margin
            del records.headings[column]
            for row in records.rows:
                del row.fields[column]
    return records
