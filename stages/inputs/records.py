"""Reading a user's file into records, whichever of JSON, JSON Lines, CSV or zip it is."""

import codecs
import csv
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ..core.errors import UserError, first_few
from .limits import MAX_BYTES, MAX_NESTING, too_large

SUBMISSION = "predictions.jsonl"
# A table's header is the first row that has one of these, since titles may come before it.
HEADER_WORDS = {"id", "sample_id", "homonym", "prediction", "pred"}
JSON_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"', re.DOTALL)
NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


@dataclass(frozen=True)
class Record:
    place: str  # "row 7" or "line 8"
    fields: dict[str, Any]


@dataclass(frozen=True)
class Records:
    name: str
    layout: str  # "JSON", "JSON Lines" or "CSV"
    rows: list[Record]
    member: str | None  # the file's path in its zip
    byte_order_mark: bool


class Pairs(dict[str, Any]):
    """A JSON object that remembers its repeated keys, which `json` would silently drop."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated: list[str] = []
        if len(self) < len(pairs):
            self.repeated = [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]


def read_records(path: Path) -> Records:
    if path.stat().st_size > MAX_BYTES:
        raise too_large(path)
    name, member = str(path), None
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise too_large(path)
    if data.startswith(b"PK"):
        member, data = _unzip(path, data)
        name = f"{path}:{member}"
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{name}: line {line} is not UTF-8: save the file as UTF-8") from None
    if "\0" in text:
        raise UserError(f"{name}: not UTF-8 text: save the file as UTF-8")
    if not text.strip():
        raise UserError(f"{name}: the file is empty")
    if re.match(r"\s*[\[{]", text):
        _refuse_deep_nesting(name, data)
        layout, rows = _read_json(name, text)
    else:
        layout, rows = "CSV", _read_table(name, text)
    if not rows:
        raise UserError(f"{name}: the file has no rows")
    return Records(name, layout, rows, member, data.startswith(codecs.BOM_UTF8))


def _unzip(path: Path, data: bytes) -> tuple[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = {
                info: PurePosixPath(info.filename).name
                for info in archive.infolist()
                if not info.is_dir() and not re.search(r"(^|/)(\.[^/]|__MACOSX)", info.filename)
            }
            if "[Content_Types].xml" in files.values() or "mimetype" in files.values():
                raise UserError(f"{path}: this is a spreadsheet or document: save it as CSV")
            found = [info for info, name in files.items() if name == SUBMISSION] or list(files)
            if len(found) != 1:
                held = first_few([info.filename for info in found]) or "nothing"
                raise UserError(f"{path}: expected one {SUBMISSION} in the zip, but found {held}")
            if found[0].file_size > MAX_BYTES:
                raise too_large(f"{path}:{found[0].filename}")
            with archive.open(found[0]) as member:
                return found[0].filename, member.read(MAX_BYTES)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise UserError(f"{path}: the zip cannot be read: {error}") from None


def _refuse_deep_nesting(name: str, data: bytes) -> None:
    # The start alone settles an absurd file; `json` itself gives up on depth that comes later.
    start = JSON_STRING.sub(b"", data[: 2**20]).partition(b'"')[0]
    brackets = np.frombuffer(start.translate(None, NOT_BRACKETS), np.uint8)
    depth = np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum()
    # Lines that are each cut short also pile up, but those are better reported as lines.
    if depth.max(initial=0) > MAX_NESTING and not _looks_like_lines(start.decode(errors="ignore")):
        raise _too_deep(name)


def _too_deep(name: str) -> UserError:
    return UserError(f"{name}: nested more than {MAX_NESTING} levels deep")


def _looks_like_lines(text: str) -> bool:
    """Two lines that each open an object, where the second is not a value inside the first."""
    start = re.match(r"\s*+(\{[^\r\n]++)\s++\{", text)
    return bool(start and not start[1].rstrip().endswith((":", "[")))


def _parse(name: str, text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=Pairs)
    except RecursionError:
        raise _too_deep(name) from None


def _read_json(name: str, text: str) -> tuple[str, list[Record]]:
    if _looks_like_lines(text):
        return "JSON Lines", _read_lines(name, text)
    try:
        document = _parse(name, text)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        keys = re.findall(r'"([^"\n]{1,40})"\s*:\s*\{', text[max(error.pos - 10**4, 0) : error.pos])
        raise UserError(
            f"{name}: {'cut short' if cut else 'not valid JSON'} at line {error.lineno}, column"
            f" {error.colno}{f', in or after row {keys[-1]}' if keys else ''}: {error.msg}"
        ) from None
    except ValueError as error:  # a number of thousands of digits
        raise UserError(f"{name}: not valid JSON: {error}") from None
    if isinstance(document, list):
        return "JSON", [_record(name, f"item {i}", row) for i, row in enumerate(document, 1)]
    if not any(isinstance(value, dict) for value in document.values()):
        if not document or HEADER_WORDS & document.keys():
            return "JSON Lines", [_record(name, "line 1", document)] if document else []
        document.update({key: Pairs([("prediction", value)]) for key, value in document.items()})
    if document.repeated:
        raise UserError(f"{name}: repeated id: {first_few(document.repeated)}")
    if HEADER_WORDS & document.keys() and all(isinstance(v, dict) for v in document.values()):
        return "JSON", _from_columns(name, document)
    return "JSON", [_record(name, f"row {key}", row, id=key) for key, row in document.items()]


def _from_columns(name: str, columns: dict[str, Pairs]) -> list[Record]:
    """The layout of pandas' `to_json()`: one object per column, keyed by row."""
    rows: dict[str, dict[str, Any]] = {}
    for column, values in columns.items():
        if values.repeated:
            raise UserError(f"{name}: repeated id: {first_few(values.repeated)}")
        for key, value in values.items():
            rows.setdefault(key, {} if "sample_id" in columns else {"id": key})[column] = value
    if "homonym" in columns:
        rows = {key: {"id": key, **row} for key, row in rows.items()}
    return [Record(f"row {key}", row) for key, row in rows.items()]


def _record(name: str, place: str, row: object, **known: str) -> Record:
    if not isinstance(row, Pairs):
        raise UserError(
            f"{name}: {place} is {str(row)[:40]!r}, not an object with an id and fields"
        )
    fields = {_column(key): value for key, value in row.items()}
    if row.repeated or len(fields) < len(row):
        raise UserError(f"{name}: {place} has a field twice: {first_few(row.repeated or [*row])}")
    return Record(place, fields | known)


def _read_lines(name: str, text: str) -> list[Record]:
    rows, broken = [], []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                rows.append(_record(name, f"line {number}", _parse(name, line)))
            except ValueError:
                broken.append(f"line {number}: {line.strip()[:60]}")
    if broken:
        count = "1 line is" if len(broken) == 1 else f"{len(broken)} lines are"
        raise UserError(f"{name}: {count} not JSON:\n  " + first_few(broken, "\n  "))
    return rows


def _column(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def _read_table(name: str, text: str) -> list[Record]:
    lines = io.StringIO(text, newline="").readlines()
    for skipped, line in enumerate(lines[:20]):
        for delimiter in ",;\t|":
            header = next(
                csv.reader([line[: 10**4]], delimiter=delimiter, skipinitialspace=True), []
            )
            header = [_column(cell) for cell in header]
            if len(header) > 1 and HEADER_WORDS & set(header):
                return _read_cells(name, header, lines[skipped + 1 :], delimiter, skipped + 1)
    raise UserError(
        f"{name}: not JSON, and not a table with a header row such as `id,prediction` or"
        f" `homonym,judged_meaning,sentence`. Line 1 starts {text.lstrip()[:40]!r}"
    )


def _read_cells(
    name: str, header: list[str], lines: list[str], delimiter: str, skipped: int
) -> list[Record]:
    if repeated := [column for column, n in Counter(header).items() if column and n > 1]:
        raise UserError(f"{name}: line {skipped} has a column twice: {first_few(repeated)}")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        for cells in reader:
            place = f"line {reader.line_num + skipped}"
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UserError(
                    f"{name}: {place} has {len(cells)} cells under {len(header)} headings:"
                    f" put quotes around a value that holds {delimiter!r}"
                )
            if any(cell.strip() for cell in cells):
                unended = reader.line_num == len(lines) and not lines[-1].endswith(("\n", "\r"))
                if unended and any(header[len(cells) :]):
                    raise UserError(f"{name}: cut short at {place}, which lacks some cells")
                named = zip(header, cells, strict=False)
                rows.append(Record(place, {column: cell for column, cell in named if column}))
    except csv.Error as error:
        raise UserError(f"{name}: line {reader.line_num + skipped} is not CSV: {error}") from None
    return rows
