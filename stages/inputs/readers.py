"""Reading a user's rows from JSON, delimited text, Excel, Parquet or a program's own objects.

`read_table` is the way in. It finds the format from the content, never from a file's name.
"""

import csv
import io
import json
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.errors import UserError, first_few
from .container import CHUNK, SUBMISSION, TITLE_ROWS, decode, open_contents
from .limits import (
    DELIMITERS,
    JSON_START,
    MAX_BYTES,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_LINES,
    MAX_NESTING,
    MAX_ROWS,
    too_deep,
    too_large,
    too_long,
    too_wide,
)
from .rows import HEADER_WORDS, Entry, RawTable, column_name, repeats
from .values import as_id, is_blank, text_lines, without_numpy

if TYPE_CHECKING:
    import pandas as pd

QUOTED = re.compile(r'"((?:[^"]|"")*+)"')

Cells = Sequence[object]
PlacedCells = tuple[str, Cells]  # such as ("line 8", ["bank", "a lender"])


def read_table(source: object, name: str = "the rows") -> RawTable:
    """The rows of a path, a DataFrame or Series, a list of dicts, or a mapping by id.

    Messages call a file by its path, and anything else by `name`. An empty table is refused.
    """
    pandas = sys.modules.get("pandas")  # whoever holds a DataFrame has imported it
    if pandas and isinstance(source, pandas.Series):
        source = source.rename_axis("id").to_frame("prediction")
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source))
    elif pandas and isinstance(source, pandas.DataFrame):
        table = _from_frame(RawTable(name, "Python"), source)
    elif isinstance(source, Iterable):
        document = source if isinstance(source, Mapping) else list(source)
        table = _from_document(RawTable(name, "Python"), document)
    else:
        raise UserError(f"{name}: expected a path, a DataFrame, a list of dicts or a mapping")
    if not table.rows:
        raise UserError(f"{table.name}: it has no rows")
    return table


def _read_file(path: Path) -> RawTable:
    contents = open_contents(path)
    name = contents.name
    if contents.kind == "Excel":
        return _read_workbook(name, contents.data)
    if contents.kind == "Parquet":
        return _read_parquet(name, contents.data)
    text, is_plain_utf8 = decode(name, contents.data)
    if not text or text.isspace():
        raise UserError(f"{name}: the file is empty")
    table = _read_json(name, text) if JSON_START.match(text) else _read_delimited(name, text)
    if not is_plain_utf8:
        table.departures.append("UTF-8 without a byte order mark")
    if contents.member not in (None, SUBMISSION):
        table.departures.append(f"{SUBMISSION} at the root of the zip")
    if contents.other_members:
        table.departures.append("no other file in the zip")
    return table


# JSON and JSON Lines, and a program's lists and mappings


class _JsonObject(dict[str, Any]):
    """A JSON object that remembers its repeated keys, which `json` would silently drop."""

    __slots__ = ("repeated",)

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = repeats(key for key, _ in pairs) if len(self) < len(pairs) else []


DECODER = json.JSONDecoder(object_pairs_hook=_JsonObject)


def _repeated_keys(mapping: Mapping[Any, Any]) -> list[str]:
    return mapping.repeated if isinstance(mapping, _JsonObject) else []


def _read_json(name: str, text: str) -> RawTable:
    if _looks_like_lines(text):
        return _read_json_lines(name, text)
    try:
        document = _parse(name, text)
    except json.JSONDecodeError as error:
        raise UserError(f"{name}: {_syntax_fault(text, error)}") from None
    except ValueError as error:  # a number of thousands of digits
        raise UserError(f"{name}: not valid JSON: {error}") from None
    return _from_document(RawTable(name, "JSON"), document)


def _looks_like_lines(text: str) -> bool:
    """Two lines that each open an object, where the second is not a value inside the first."""
    start = re.match(r"\s*+(\{[^\r\n]++)\s++\{", text)
    return bool(start and not start[1].rstrip().endswith((":", "[")))


def _parse(name: str, text: str) -> Any:
    """The text's one JSON value, unless it is nested too deeply."""
    try:
        document = DECODER.decode(text)
    except RecursionError:
        raise too_deep(name) from None
    level = [document]
    for _ in range(MAX_NESTING + 1):
        containers = [value for value in level if isinstance(value, dict | list)]
        if not containers:
            return document
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    raise too_deep(name)


def _syntax_fault(text: str, error: json.JSONDecodeError) -> str:
    """What is wrong and where. It names the row too, since a whole file may be one line."""
    is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
    fault = "cut short" if is_cut else "not valid JSON"
    where = f"line {error.lineno}, column {error.colno}"
    just_before = text[max(error.pos - 10_000, 0) : error.pos]
    if keys := re.findall(r'"([^"\n]{1,40})"\s*:\s*\{', just_before):
        where += f", in or after row {keys[-1]}"
    return f"{fault} at {where}: {error.msg}"


def _read_json_lines(name: str, text: str) -> RawTable:
    table = RawTable(name, "JSON Lines")
    broken: list[str] = []
    first_blank = None
    for number, line in enumerate(text_lines(text), 1):
        if not line.strip():
            first_blank = first_blank or number
            continue
        # `TextLimits` cannot count the values that follow a broken line, and the file is refused.
        if broken and len(line) > CHUNK:
            continue
        try:
            _add_object(table, f"line {number}", _parse(name, line))
        except ValueError:
            broken.append(f"line {number}: {line.strip()[:60]}")
        if len(table.rows) + len(broken) > MAX_ROWS:
            raise too_long(name)
    if broken:
        count = "1 line is" if len(broken) == 1 else f"{len(broken)} lines are"
        raise UserError(f"{name}: {count} not JSON:\n  " + first_few(broken, "\n  "))
    if first_blank:
        table.departures.append(f"no blank line, and line {first_blank} is one")
    return table


def _from_document(table: RawTable, document: list[Any] | Mapping[Any, Any]) -> RawTable:
    """Fill `table` from a list of rows, one row, or a mapping by column or by id."""
    if len(document) > MAX_ROWS:
        raise too_long(table.name)
    if isinstance(document, list):
        for number, row in enumerate(document, 1):
            _add_object(table, f"item {number}", row)
    elif HEADER_WORDS.isdisjoint(column_name(str(key)) for key in document):
        _add_by_id(table, document)
    elif all(isinstance(value, Mapping) for value in document.values()):
        _add_by_column(table, document)
    else:
        if table.layout == "JSON":  # one row alone is JSON Lines too
            table.layout = "JSON Lines"
        _add_object(table, "line 1", document)
    return table


def _add_by_id(table: RawTable, document: Mapping[Any, Any]) -> None:
    """The corpus's layout, from id to row; or else from id to a bare prediction."""
    _refuse_repeated_ids(table, document)
    is_bare = not any(isinstance(value, Mapping) for value in document.values())
    if is_bare:
        table.bare_keys = [str(key) for key in document]
    for key, value in document.items():
        _add_object(table, f"row {key}", {"prediction": value} if is_bare else value, key)


def _add_by_column(table: RawTable, document: Mapping[str, Mapping[str, Any]]) -> None:
    """The layout of pandas' `to_json()`: one object per column, keyed by row."""
    columns = table.add_columns("the file", [*document, *_repeated_keys(document)])
    rows: dict[str, dict[str, object]] = {}
    for column, values in zip(columns, document.values(), strict=True):
        _refuse_repeated_ids(table, values)
        for key, value in values.items():
            rows.setdefault(key, {})[column] = value
    # Predictions that are keyed by sample_id have only positions for keys.
    keys_are_ids = "homonym" in columns or "sample_id" not in columns
    for key, fields in rows.items():
        table.rows.append(Entry(f"row {key}", {"id": key, **fields} if keys_are_ids else fields))


def _refuse_repeated_ids(table: RawTable, by_id: Mapping[Any, Any]) -> None:
    if repeated := _repeated_keys(by_id):
        raise UserError(f"{table.name}: repeated id: {first_few(repeated)}")


def _add_object(table: RawTable, place: str, row: object, key: object = None) -> None:
    """Add one row. If it lay under a `key`, that is its id."""
    if not isinstance(row, Mapping):
        raise UserError(
            f"{table.name}: {place} is {str(row)[:40]!r}, not an object with an id and fields"
        )
    columns = table.add_columns(place, [*row, *_repeated_keys(row)])
    fields = dict(zip(columns, row.values(), strict=True))
    if key is not None:
        own_id = as_id(fields.pop("id", None))
        if own_id not in (None, as_id(key)):
            raise UserError(
                f"{table.name}: the row under the key {key!r:.40} has the id {own_id!r:.40}:"
                " make each row's `id` its key, or delete the `id` fields"
            )
        fields = {"id": key, **fields}
    table.rows.append(Entry(place, fields))


# Tables of cells: delimited text, Excel, Parquet and DataFrames


class _Header(NamedTuple):
    """The row that looks most like a table's header."""

    position: int = 0
    known_headings: int = 0
    width: int = 0  # 0 unless it has two headings or more, and is as wide as the next row

    @property
    def merit(self) -> tuple[int, int]:
        """Greater for the likelier of two delimiters or sheets."""
        return self.known_headings, self.width


def _find_header(rows: list[Cells]) -> _Header:
    """Look among a table's first rows, since titles may come before the header.

    Without a heading that we know, it is the first row that is as wide as the next.
    """
    candidates = []
    for position, cells in enumerate(rows):
        names = [column_name(str(cell)) for cell in cells if not is_blank(cell)]
        below = rows[min(position + 1, len(rows) - 1)]
        known = len(HEADER_WORDS & set(names)) if len(cells) > 1 else 0
        width = len(cells) if len(names) > 1 and len(cells) == len(below) else 0
        candidates.append(_Header(position, known, width))
    return max(candidates, key=lambda row: (row.known_headings, row.width > 0), default=_Header())


def _read_delimited(name: str, text: str) -> RawTable:
    start = [line[:10_000] for line in islice(text_lines(text), TITLE_ROWS)]
    headers = {}
    for delimiter in DELIMITERS:
        # Each line alone, so that a quote in a title cannot swallow the header.
        rows: list[Cells] = [next(_csv_reader([line], delimiter), []) for line in start]
        headers[delimiter] = _find_header(rows)
    delimiter = max(headers, key=lambda delimiter: headers[delimiter].merit)
    if not any(headers[delimiter].merit):
        raise UserError(
            f"{name}: not JSON, and not a table with a header row such as `id,prediction` or"
            f" `homonym,judged_meaning,sentence`. Line 1 starts {text.lstrip()[:40]!r}"
        )
    return _from_cells(
        RawTable(name, "CSV"),
        _split(name, text, delimiter, skipped=headers[delimiter].position),
        if_too_wide=f"put quotes around any {delimiter!r} in a cell",
    )


def _csv_reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split(name: str, text: str, delimiter: str, skipped: int) -> Iterator[PlacedCells]:
    """The cells of each row after the first `skipped` lines."""

    def lines() -> Iterator[str]:
        return islice(text_lines(text), skipped, None)

    # Most tools quote nothing between tabs, so there a line of dialogue keeps its marks.
    if delimiter == "\t" and len({line.count("\t") for line in lines() if line.strip()}) == 1:
        for number, line in enumerate(lines(), skipped + 1):
            yield f"line {number}", [_unquoted(cell.strip()) for cell in line.split("\t")]
        return
    reader = _csv_reader(lines(), delimiter, strict=True)
    try:
        for row in reader:
            yield f"line {reader.line_num + skipped}", row
    except csv.Error as error:
        raise UserError(f"{name}: line {reader.line_num + skipped} is not CSV: {error}") from None


def _unquoted(cell: str) -> str:
    quoted = QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _read_workbook(name: str, data: bytes) -> RawTable:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles that it does not keep
            sheets = _read_sheets(name, data)
    except UserError:
        raise
    except Exception as error:  # openpyxl has no error class for a damaged file
        raise UserError(f"{name}: the workbook cannot be read: {error}") from None
    headers = {
        title: _find_header([cells for _, cells in rows[:TITLE_ROWS]])
        for title, rows in sheets.items()
    }
    with_tables = [title for title, header in headers.items() if header.known_headings]
    if len(with_tables) > 1:
        raise UserError(f"{name}: the sheets {first_few(with_tables)} each hold a table: keep one")
    rows = []
    if sheets:
        title = max(headers, key=lambda title: headers[title].merit)
        rows = sheets[title][headers[title].position :]
    return _from_cells(RawTable(name, "Excel"), _padded(rows))


def _read_sheets(name: str, data: bytes) -> dict[str, list[PlacedCells]]:
    """Each sheet's rows that hold something. pandas would fill the space around one stray cell."""
    from openpyxl import load_workbook

    sheets = {}
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()
        rows: list[PlacedCells] = []
        widest = 0
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            widest = max(widest, len(cells))
            if number > MAX_LINES or widest * len(rows) > MAX_CELLS:
                raise too_large(name)
            if not all(map(is_blank, cells)):
                rows.append((f"row {number}", cells))
        sheets[sheet.title] = rows
    return sheets


def _padded(rows: list[PlacedCells]) -> Iterator[PlacedCells]:
    """Each row at least as wide as the first. A sheet stores no empty cell at a row's end."""
    width = len(rows[0][1]) if rows else 0
    for place, cells in rows:
        padding = [None] * (width - len(cells))
        yield place, [*cells, *padding]


def _read_parquet(name: str, data: bytes) -> RawTable:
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
            size += batch.nbytes
            if size > MAX_BYTES:
                raise too_large(name)
        frame = file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name}: the Parquet file cannot be read: {error}") from None
    return _from_frame(RawTable(name, "Parquet"), frame)


def _from_frame(table: RawTable, frame: "pd.DataFrame") -> RawTable:
    """Its index is a column too, as `to_csv` writes it, unless it only counts the rows."""
    if len(frame) > MAX_ROWS:
        raise too_long(table.name)
    if len(frame.columns) > MAX_COLUMNS:
        raise too_wide(table.name)
    headings = list(frame.columns)
    values = frame.astype(object).where(frame.notna(), None).to_numpy()
    rows = [[without_numpy(value) for value in row] for row in values]
    for level, title in enumerate(frame.index.names):
        index = frame.index.get_level_values(level).tolist()
        only_counts = not title and index == list(range(len(frame)))
        if title not in headings and not only_counts:
            headings.insert(0, str(title or ""))
            rows = [[label, *cells] for label, cells in zip(index, rows, strict=True)]
    placed = [(f"row {number}", cells) for number, cells in enumerate(rows, 1)]
    return _from_cells(table, [("the header", headings), *placed], skip_empty=False)


def _from_cells(
    table: RawTable,
    rows: Iterable[PlacedCells],
    if_too_wide: str = "give every column a heading",
    skip_empty: bool = True,
) -> RawTable:
    """Fill `table` from a header and the rows below it. `if_too_wide` is advice for the user."""
    rows = iter(rows)
    place, headings = next(rows, ("", []))
    headings = ["" if heading is None else heading for heading in headings]
    while headings and is_blank(headings[-1]):
        headings.pop()
    columns = table.add_columns(place, headings)
    header = [column_name(str(heading)) for heading in headings]
    width = len(columns)
    for place, cells in rows:
        if skip_empty and all(map(is_blank, cells)):
            continue
        if len(cells) < width or not all(map(is_blank, cells[width:])):
            if_too_short = "give every row all its cells, empty or not"
            advice = if_too_short if len(cells) < width else if_too_wide
            raise UserError(
                f"{table.name}: {place} has {len(cells)} cells under {width} headings: {advice}"
            )
        cells = cells[:width]
        if any(map(_is_header_word, cells)):
            names = [column_name(str(cell)) for cell in cells]
            if names == header:  # two files, one after the other
                continue
            if len(HEADER_WORDS & set(names)) > 1:
                raise UserError(f"{table.name}: {place} is a second header, unlike the first")
        table.rows.append(Entry(place, dict(zip(columns, cells, strict=True))))
        if len(table.rows) > MAX_ROWS:
            raise too_long(table.name)
    for column, name in zip(columns, header, strict=True):
        if not name:
            _drop_if_margin(table, column)
    return table


def _is_header_word(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip("\ufeff ").lower() in HEADER_WORDS


def _drop_if_margin(table: RawTable, column: str) -> None:
    """A column with no heading and no values only spaces the table out."""
    if all(is_blank(row.fields[column]) for row in table.rows):
        del table.headings[column]
        for row in table.rows:
            del row.fields[column]
