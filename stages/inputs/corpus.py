"""A corpus file as a table. What cannot be read as its column's type is kept for the checks."""

import difflib
import re
import statistics
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from .records import Records, read_records
from .values import as_id, as_number

REQUIRED_TEXT = ("homonym", "judged_meaning", "sentence")
OPTIONAL_TEXT = ("example_sentence", "precontext", "ending")
LABELS = ("choices", "average", "stdev")
REDACTED = "(???)"
# Lets through a mean or sd that another tool rounded to two decimals.
TOLERANCE = 0.00501
KNOWN = {*REQUIRED_TEXT, *OPTIONAL_TEXT, *LABELS, "id", "sample_id", "nonsensical"}

Row = dict[str, Any]


@dataclass(frozen=True)
class Corpus:
    name: str
    rows: list[Row]
    columns: set[str]  # those that the file has, in any row
    redacted: bool

    @property
    def labelled(self) -> bool:
        return any(row[label] is not None for row in self.rows for label in LABELS)


def read_corpus(path: Path) -> Corpus:
    return as_corpus(read_records(path))


def as_corpus(records: Records) -> Corpus:
    columns = {column for record in records.rows for column in record.fields}
    # A mistyped optional column would otherwise read as empty text in every row.
    for wanted in sorted({*REQUIRED_TEXT, *OPTIONAL_TEXT} - columns):
        if alike := difflib.get_close_matches(wanted, columns - KNOWN, 1, 0.75):
            raise UserError(f"{records.name}: has {alike[0]!r} but no {wanted!r}: rename it")
    rows = []
    for position, record in enumerate(records.rows):
        fields = record.fields
        row_id = as_id(fields.get("id")) if "id" in columns else str(position)
        row: Row = {"id": row_id, "place": record.place}
        row["sample_id"] = as_id(fields.get("sample_id"))
        row |= {column: _text(fields.get(column)) for column in REQUIRED_TEXT}
        row |= {column: _text(fields.get(column), "") for column in OPTIONAL_TEXT}
        row["choices"] = read_choices(fields.get("choices"))
        row |= {column: _number(fields.get(column)) for column in ("average", "stdev")}
        rows.append(row)
    redacted = any(record.fields.get("average") == REDACTED for record in records.rows)
    return Corpus(records.name, rows, columns, redacted)


def _absent(value: object) -> bool:
    """Null, blank, redacted, or the NaN that pandas puts in an empty cell."""
    return (
        value is None
        or value != value
        or (isinstance(value, str) and value.strip() in ("", REDACTED))
    )


def _text(value: object, default: str | None = None) -> object:
    if _absent(value):
        return default
    if not isinstance(value, str):
        return value
    if re.search("[\ud800-\udfff]", value):  # half of an escaped character: not text
        return value.encode(errors="backslashreplace")
    return " ".join(unicodedata.normalize("NFC", value).split())


def _number(value: object) -> object:
    if _absent(value):
        return None
    number = as_number(value)
    return repr(value)[:40] if number is None else number


def read_choices(value: object) -> list[Any] | None:
    """A list of ratings, from a list or from a cell such as `[4, 5, 3]`."""
    if _absent(value):
        return None
    if isinstance(value, str):
        value = re.findall(r"[^\s,;\[\]]+", value)
    return [_number(item) for item in value] if isinstance(value, list) else [repr(value)[:40]]


def are_ratings(choices: list[Any] | None) -> bool:
    return bool(choices) and all(choice in (1, 2, 3, 4, 5) for choice in choices or ())


def mean_and_sd(choices: list[float]) -> tuple[float, float]:
    """Computed as the official scorer does, since accuracy's boundary is strict."""
    ratings = [int(choice) for choice in choices]
    return sum(ratings) / len(ratings), statistics.stdev(ratings) if len(ratings) > 1 else 0.0


def story_key(row: Row) -> str:
    """What the rows of one set-up share, whatever their case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", f"{row['precontext']}{row['sentence']}".casefold())
