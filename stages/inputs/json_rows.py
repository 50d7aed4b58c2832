"""Rows from JSON Lines, or from JSON: an array, or an object by id or by column."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ..core.errors import UserError, first_few
from .limits import MAX_NESTING, MAX_ROWS, too_deep, too_long
from .rows import HEADER_WORDS, Record, Records, column_name
from .values import as_id, text_lines


class Pairs(dict[str, Any]):
    """A JSON object that remembers its repeated keys, which `json` would silently drop."""

    __slots__ = ("repeated",)

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated: list[str] = []
        if len(self) < len(pairs):
            self.repeated = [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]


DECODER = json.JSONDecoder(object_pairs_hook=Pairs)


def read_json(name: str, text: str) -> Records:
    if _looks_like_lines(text):
        return _from_lines(name, text)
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
    return from_document(Records(name, "JSON"), document)


def from_document(records: Records, document: list[Any] | Mapping[Any, Any]) -> Records:
    """Fill `records` from parsed JSON, or from a program's own list or mapping."""
    if len(document) > MAX_ROWS:
        raise too_long(records.name)
    if isinstance(document, list):
        for number, row in enumerate(document, 1):
            _add(records, f"item {number}", row)
        return records
    objects = [isinstance(value, Mapping) for value in document.values()]
    named = HEADER_WORDS & {column_name(str(key)) for key in document}
    if named and not all(objects):
        records.layout = "JSON Lines"
        _add(records, "line 1", document)
    elif named:
        _from_columns(records, document)
    else:
        _refuse_repeated_ids(records, document)
        if not any(objects):
            records.bare_keys = [str(key) for key in document]
        for key, row in document.items():
            _add(records, f"row {key}", row if any(objects) else {"prediction": row}, key)
    return records


def _looks_like_lines(text: str) -> bool:
    """Two lines that each open an object, where the second is not a value inside the first."""
    start = re.match(r"\s*+(\{[^\r\n]++)\s++\{", text)
    return bool(start and not start[1].rstrip().endswith((":", "[")))


def _parse(name: str, text: str) -> Any:
    try:
        level = [document := DECODER.decode(text)]
    except RecursionError:
        raise too_deep(name) from None
    for _ in range(MAX_NESTING + 1):
        level = [value for value in level if isinstance(value, dict | list)]
        if not level:
            return document
        level = [x for value in level for x in (value.values() if type(value) is Pairs else value)]
    raise too_deep(name)


def _refuse_repeated_ids(records: Records, by_id: object) -> None:
    if isinstance(by_id, Pairs) and by_id.repeated:
        raise UserError(f"{records.name}: repeated id: {first_few(by_id.repeated)}")


def _from_columns(records: Records, document: Mapping[str, Mapping[str, Any]]) -> None:
    """The layout of pandas' `to_json()`: one object per column, keyed by row."""
    columns = records.columns("the file", [*document, *getattr(document, "repeated", ())])
    rows: dict[str, dict[str, Any]] = {}
    for column, values in zip(columns, document.values(), strict=True):
        _refuse_repeated_ids(records, values)
        for key, value in values.items():
            rows.setdefault(key, {})[column] = value
    # Predictions that are keyed by sample_id have only positions for keys.
    keyed = "homonym" in columns or "sample_id" not in columns
    for key, row in rows.items():
        records.rows.append(Record(f"row {key}", {"id": key, **row} if keyed else row))


def _add(records: Records, place: str, row: object, key: object = None) -> None:
    if not isinstance(row, Mapping):
        raise UserError(
            f"{records.name}: {place} is {str(row)[:40]!r}, not an object with an id and fields"
        )
    columns = records.columns(place, [*row, *getattr(row, "repeated", ())])
    fields = dict(zip(columns, row.values(), strict=True))
    if key is not None:
        if (inner := as_id(fields.pop("id", None))) not in (None, as_id(key)):
            raise UserError(
                f"{records.name}: the row under the key {key!r:.40} has the id {inner!r:.40}:"
                " make each row's `id` its key, or delete the `id` fields"
            )
        fields = {"id": key, **fields}
    records.rows.append(Record(place, fields))


def _from_lines(name: str, text: str) -> Records:
    records, broken, blank = Records(name, "JSON Lines"), [], 0
    for number, line in enumerate(text_lines(text), 1):
        if not line.strip():
            blank = blank or number
            continue
        try:
            _add(records, f"line {number}", _parse(name, line))
        except ValueError:
            broken.append(f"line {number}: {line.strip()[:60]}")
        if len(records.rows) + len(broken) > MAX_ROWS:
            raise too_long(name)
    if broken:
        count = "1 line is" if len(broken) == 1 else f"{len(broken)} lines are"
        raise UserError(f"{name}: {count} not JSON:\n  " + first_few(broken, "\n  "))
    if blank:
        records.departures.append(f"no blank line, and line {blank} is one")
    return records
