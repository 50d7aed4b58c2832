"""A user's rows as every reader gives them, and which columns hold their ids or go unread."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ..core.errors import UserError, first_few
from .limits import MAX_COLUMNS, too_wide
from .values import as_id, is_blank

REQUIRED_TEXT = ("homonym", "judged_meaning", "sentence")
OPTIONAL_TEXT = ("example_sentence", "precontext", "ending")
LABELS = ("choices", "average", "stdev")
# The corpus and the sample have these, and no system reads them.
IGNORED = ("sample_id", "nonsensical", "model_labelled")
KNOWN = {"id", *REQUIRED_TEXT, *OPTIONAL_TEXT, *LABELS, *IGNORED}
# A row with one of these is a table's header, and an object with one is a row.
HEADER_WORDS = {"id", "sample_id", "homonym", "judged_meaning", "sentence", "prediction", "pred"}
# pandas writes its index under no heading, and reads that back as `Unnamed: 0`.
INDEX = re.compile(r"unnamed(_column_[12]|:_0(\.\d+)?)")

Layout = Literal["JSON", "JSON Lines", "CSV", "Excel", "Parquet", "Python"]


@dataclass(frozen=True, slots=True)
class Entry:
    """One row as the user wrote it: where it is, and its unchecked values by column."""

    place: str  # "row 7" or "line 8"
    fields: dict[str, object]


@dataclass
class RawTable:
    """The rows of one file or Python object, before any value is checked. A reader fills it."""

    name: str  # what messages call it
    layout: Layout
    rows: list[Entry] = field(default_factory=list)
    headings: dict[str, str] = field(default_factory=dict)  # each column as the user spelt it
    # What the official scorer would want otherwise, were these predictions.
    departures: list[str] = field(default_factory=list)
    bare_keys: list[str] = field(default_factory=list)  # of an object that holds only plain values

    def add_columns(self, place: str, headings: Iterable[object]) -> list[str]:
        """Note the headings found at `place`, and give the name of each one's column.

        A blank heading is named by its position. Two headings for one column are refused.
        """
        columns = []
        for position, heading in enumerate(map(str, headings), 1):
            name = column_name(heading) or f"unnamed_column_{position}"
            columns.append(name)
            if name not in self.headings or heading != name:
                self.headings[name] = heading
            if max(position, len(self.headings)) > MAX_COLUMNS:
                raise too_wide(self.name)
        if len(set(columns)) < len(columns):
            raise UserError(
                f"{self.name}: {place} has a field twice: {first_few(repeats(columns))}"
            )
        return columns

    def filled_columns(self) -> list[str]:
        """The columns that at least one row has, in the order in which they first appear."""
        return list(dict.fromkeys(column for row in self.rows for column in row.fields))

    def shown(self, column: str) -> str:
        """A column's heading as the user spelt it, in quotes, for a message."""
        heading = self.headings.get(column, "").strip()[:40]
        return repr(heading or column.replace("_", " "))


def column_name(heading: str) -> str:
    """The column that a heading names: "Judged meaning" gives "judged_meaning"."""
    return re.sub(r"[\s-]+", "_", heading.replace("\ufeff", "").strip().lower())


def repeats(names: Iterable[str]) -> list[str]:
    """The names that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]


def row_ids(table: RawTable) -> list[str | None]:
    """Each row's id: from `id`, else from pandas' index, else its position from 0.

    A row whose `id` is blank gets None. Two indexes that disagree are refused.
    """
    if any("id" in row.fields for row in table.rows):
        return _ids_in(table, "id")
    positions: list[str | None] = [str(position) for position in range(len(table.rows))]
    indexes = _indexes(table)
    candidates = [ids for ids in indexes.values() if ids != positions]
    if not candidates:
        return positions
    if any(ids != candidates[0] for ids in candidates):
        names = " and ".join(map(table.shown, indexes))
        raise UserError(f"{table.name}: {names} could each be the ids: name one of them `id`")
    return candidates[0]


def _ids_in(table: RawTable, column: str) -> list[str | None]:
    return [as_id(row.fields.get(column)) for row in table.rows]


def _indexes(table: RawTable) -> dict[str, list[str | None]]:
    """The columns that are pandas' index, each with its ids."""
    indexes = {}
    for column in filter(INDEX.fullmatch, table.headings):
        ids = _ids_in(table, column)
        # An index that repeats, as after `concat`, names no row. Nor does a column of prose.
        distinct = {row_id for row_id in ids if row_id and " " not in row_id}
        if len(distinct) == len(ids):
            indexes[column] = ids
    return indexes


def unread_columns(table: RawTable) -> list[str]:
    """The headings of a corpus's columns that are no field of ours, in quotes.

    Refuses a table that lacks a required field, or whose unread column may be a part of the story.
    """
    read = KNOWN | set(_indexes(table))
    unread = [column for column in table.headings if column not in read]
    present = set(table.filled_columns())
    if missing := [column for column in REQUIRED_TEXT if column not in present]:
        keys = [f"{key!r:.40}" for key in table.bare_keys]
        held = first_few(keys or [table.shown(column) for column in table.headings], most=20)
        raise UserError(
            f"{table.name}: these fields are missing: {', '.join(missing)}. It has {held}"
        )
    # A mistyped optional column would otherwise read as empty text in every row.
    for wanted in sorted(set(OPTIONAL_TEXT) - present):
        if alike := difflib.get_close_matches(wanted, unread, n=1, cutoff=0.85):
            raise UserError(f"{table.name}: has {alike[0]!r} but no {wanted!r}: rename it")
    _refuse_unread_prose(table, unread)
    return [table.shown(column) for column in unread]


def _refuse_unread_prose(table: RawTable, unread: list[str]) -> None:
    """A column of sentences, in rows that lack a part of the story, may well be that part."""
    prose, absent = [], set()
    for column in unread:
        filled = [row.fields for row in table.rows if not is_blank(row.fields.get(column))]
        sentences = [fields for fields in filled if _is_sentence(fields[column])]
        lacking = {name for fields in sentences for name in OPTIONAL_TEXT if name not in fields}
        if lacking and len(sentences) >= len(filled) / 2:
            prose.append(table.shown(column))
            absent |= lacking
    if prose:
        raise UserError(
            f"{table.name}: these columns were not read: {', '.join(map(table.shown, unread))}."
            f" There are whole sentences in {', '.join(prose)}, and these fields are absent:"
            f" {', '.join(sorted(absent))}. Rename each column that is a part of the story, or add"
            " the absent fields, empty."
        )


def _is_sentence(value: object) -> bool:
    """Five words or more, or at least two that end as a sentence does."""
    if not isinstance(value, str):
        return False
    words = [word for word in value.split() if any(map(str.isalpha, word))]
    if len(words) >= 5:
        return True
    return len(words) >= 2 and bool(re.search(r"[.!?…]\W*$", words[-1]))
