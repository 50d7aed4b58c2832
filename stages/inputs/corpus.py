"""A corpus file as a table. What cannot be read as its column's type is kept for the checks."""

import re
import statistics
import unicodedata
from dataclasses import dataclass
from typing import Any

from ..core.stories import TEXT_FIELDS, Story, letters_of
from .columns import LABELS, OPTIONAL_TEXT, REQUIRED_TEXT, row_ids, unread_columns
from .records import read_records
from .rows import Records
from .tags import untagged
from .values import as_number, is_blank

REDACTED = "(???)"
# What R, pandas and Excel write for an empty cell. No story's ending is one of these alone.
MISSING_WORDS = {"NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "None", "NULL", "null"}
# Lets through a mean or sd that another tool rounded to two decimals.
TOLERANCE = 0.00501

Row = dict[str, Any]


@dataclass(frozen=True)
class Corpus:
    records: Records
    rows: list[Row]
    unread: list[str]  # the columns that are no field of ours

    @property
    def name(self) -> str:
        return self.records.name

    @property
    def labelled(self) -> bool:
        return any(row[label] is not None for row in self.rows for label in LABELS)

    @property
    def redacted(self) -> bool:
        return any(is_redacted(record.fields.get("average")) for record in self.records.rows)

    @property
    def stories(self) -> list[Story]:
        return [Story(*(row[field] for field in TEXT_FIELDS)) for row in self.rows]


def read_corpus(source: object) -> Corpus:
    records = read_records(source)
    ids, indexes = row_ids(records)
    unread, rows = unread_columns(records, indexes), []
    for row_id, record in zip(ids, records.rows, strict=True):
        fields = record.fields
        row: Row = {"id": row_id, "place": record.place}
        row |= {column: read_text(fields.get(column)) for column in REQUIRED_TEXT}
        row |= {column: read_text(fields.get(column), "") for column in OPTIONAL_TEXT}
        if isinstance(row["homonym"], str):
            row["homonym"] = homonym = untagged(row["homonym"], None)
            row |= {c: untagged(row[c], homonym) for c in TEXT_FIELDS if isinstance(row[c], str)}
        row["choices"] = read_choices(fields.get("choices"))
        row |= {column: read_number(fields.get(column)) for column in ("average", "stdev")}
        rows.append(row)
    return Corpus(records, rows, unread)


def is_redacted(value: object) -> bool:
    return isinstance(value, str) and value.strip() == REDACTED


def _absent(value: object) -> bool:
    return is_blank(value) or is_redacted(value)


def read_text(value: object, default: str | None = None) -> object:
    if _absent(value) or (default is not None and str(value).strip() in MISSING_WORDS):
        return default
    if not isinstance(value, str):
        return value
    if re.search("[\ud800-\udfff]", value):  # half of an escaped character: not text
        return value.encode(errors="backslashreplace")
    return " ".join(unicodedata.normalize("NFC", value).split())


def read_number(value: object) -> object:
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
    elif hasattr(value, "tolist"):
        value = value.tolist()
    return [read_number(item) for item in (value if isinstance(value, list | tuple) else [value])]


def are_ratings(choices: list[Any] | None) -> bool:
    return bool(choices) and all(choice in (1, 2, 3, 4, 5) for choice in choices or ())


def mean_and_sd(choices: list[float]) -> tuple[float, float]:
    """Computed as the official scorer does, since accuracy's boundary is strict."""
    ratings = [int(choice) for choice in choices]
    return sum(ratings) / len(ratings), statistics.stdev(ratings) if len(ratings) > 1 else 0.0


def story_key(row: Row) -> str:
    """What the rows of one set-up share, whatever their case, spacing and punctuation."""
    return letters_of(f"{row['precontext']}{row['sentence']}")
