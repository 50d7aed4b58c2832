"""Which of a file's columns hold its ids, and which are left unread."""

import difflib
import re

from ..core.errors import UserError, first_few
from .rows import Records
from .values import as_id, is_blank

REQUIRED_TEXT = ("homonym", "judged_meaning", "sentence")
OPTIONAL_TEXT = ("example_sentence", "precontext", "ending")
LABELS = ("choices", "average", "stdev")
# The last three are the corpus's and the sample's own, and no system reads them.
KNOWN = {*REQUIRED_TEXT, *OPTIONAL_TEXT, *LABELS, "id"}
KNOWN |= {"sample_id", "nonsensical", "model_labelled"}
# pandas writes its index under no heading, and reads that back as `Unnamed: 0`.
INDEX = re.compile(r"unnamed(_column_[12]|:_0(\.\d+)?)")


def shown(records: Records, column: str) -> str:
    return repr(records.headings.get(column, "").strip()[:40] or column.replace("_", " "))


def row_ids(records: Records) -> tuple[list[str | None], set[str]]:
    """From `id`, else from pandas' index, else by position; and the columns that are indexes."""

    def ids_in(column: str) -> list[str | None]:
        return [as_id(record.fields.get(column)) for record in records.rows]

    # An index that repeats, as after `concat`, names no row. Nor does a column of prose.
    indexes = {
        column: ids
        for column in filter(INDEX.fullmatch, records.headings)
        if len({i for i in ids_in(column) if i and " " not in i}) == len(ids := ids_in(column))
    }
    if any("id" in record.fields for record in records.rows):
        return ids_in("id"), set(indexes)
    positions: list[str | None] = [str(position) for position in range(len(records.rows))]
    telling = [ids for ids in indexes.values() if ids != positions]
    if any(ids != telling[0] for ids in telling):
        names = " and ".join(shown(records, column) for column in indexes)
        raise UserError(f"{records.name}: {names} could each be the ids: name one of them `id`")
    return telling[0] if telling else positions, set(indexes)


def _is_sentence(value: object) -> bool:
    words = value.split() if isinstance(value, str) else []
    words = [word for word in words if any(map(str.isalpha, word))]
    return len(words) > 4 or (len(words) > 1 and bool(re.search(r"[.!?…]\W*$", words[-1])))


def unread_columns(records: Records, indexes: set[str]) -> list[str]:
    """As the user spelt them. Refuses a file in which one may be a part of the story."""
    unread = [column for column in records.headings if column not in KNOWN | indexes]
    present = {column for record in records.rows for column in record.fields}
    if missing := [column for column in REQUIRED_TEXT if column not in present]:
        keys = [f"{key!r:.40}" for key in records.bare_keys]
        held = first_few(keys or [shown(records, column) for column in records.headings], most=20)
        raise UserError(
            f"{records.name}: these fields are missing: {', '.join(missing)}. It has {held}"
        )
    # A mistyped optional column would otherwise read as empty text in every row.
    for wanted in sorted(set(OPTIONAL_TEXT) - present):
        if alike := difflib.get_close_matches(wanted, unread, 1, 0.85):
            raise UserError(f"{records.name}: has {alike[0]!r} but no {wanted!r}: rename it")
    prose, absent = [], set()
    for column in unread:
        rows = [row.fields for row in records.rows if not is_blank(row.fields.get(column))]
        sentences = [fields for fields in rows if _is_sentence(fields[column])]
        lacking = {name for fields in sentences for name in OPTIONAL_TEXT if name not in fields}
        if lacking and 2 * len(sentences) >= len(rows):
            prose.append(shown(records, column))
            absent |= lacking
    names = [shown(records, column) for column in unread]
    if prose:
        raise UserError(
            f"{records.name}: these columns were not read: {', '.join(names)}. There are whole"
            f" sentences in {', '.join(prose)}, and these fields are absent:"
            f" {', '.join(sorted(absent))}. Rename each column that is a part of the story, or add"
            " the absent fields, empty."
        )
    return names
