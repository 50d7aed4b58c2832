"""A corpus file's rows as stories and labels. Reading refuses no value: `validation` does that."""

import re
import statistics
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.homonyms import find_homonym
from ..core.stories import TEXT_FIELDS, Label, Story, letters_of
from .readers import read_table
from .rows import LABELS, OPTIONAL_TEXT, Entry, RawTable, row_ids, unread_columns
from .values import as_number, is_blank, without_numpy

RATINGS = (1, 2, 3, 4, 5)
REDACTED = "(???)"
# What R, pandas and Excel write for an empty cell. No story's ending is one of these alone.
MISSING_WORDS = {"NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "None", "NULL", "null"}
# Lets through a mean or sd that another tool rounded to two decimals.
TOLERANCE = 0.00501


@dataclass(frozen=True, slots=True)
class Instance:
    """One row of a corpus: a sense to rate in a story, with the labels that the file gives.

    Text that is absent is empty, and a label that is absent is None. So is a value that cannot be
    read as its field's type, which is kept in `unreadable` for validation to quote.
    """

    id: str
    place: str  # "row 7" or "line 8"
    story: Story
    choices: list[int] | None  # each annotator's rating
    average: float | None
    stdev: float | None
    unreadable: dict[str, object]  # by field

    @property
    def labelled(self) -> bool:
        """Whether the row gives any label, readable or not."""
        if any(label is not None for label in (self.choices, self.average, self.stdev)):
            return True
        return any(field in self.unreadable for field in LABELS)


@dataclass(frozen=True)
class Corpus:
    """A file of stories. `rows` are in the file's order, as are those of `raw`."""

    raw: RawTable
    rows: list[Instance]
    unread: list[str]  # the headings of the columns that are no field of ours

    @property
    def name(self) -> str:
        """What messages call it: for a file, its path."""
        return self.raw.name

    @property
    def labelled(self) -> bool:
        """Whether any row gives a label."""
        return any(row.labelled for row in self.rows)

    @property
    def redacted(self) -> bool:
        """Whether its labels are hidden, as the organisers hid the test set's."""
        return any(is_redacted(row.fields.get("average")) for row in self.raw.rows)

    @property
    def stories(self) -> list[Story]:
        """Each row as a system sees it, without its id or labels."""
        return [row.story for row in self.rows]


def read_corpus(source: object) -> Corpus:
    """Read a path, a DataFrame, a list of dicts or a mapping by id. `validate` it before use."""
    table = read_table(source)
    ids = row_ids(table)
    unread = unread_columns(table)
    rows = [_read_instance(row_id, entry) for row_id, entry in zip(ids, table.rows, strict=True)]
    return Corpus(table, rows, unread)


def _read_instance(row_id: str | None, entry: Entry) -> Instance:
    unreadable: dict[str, object] = {}

    def text(field: str) -> str:
        value = read_text(entry.fields.get(field), optional=field in OPTIONAL_TEXT)
        if isinstance(value, str):
            return value
        unreadable[field] = value
        return ""

    def number(field: str) -> float | None:
        value = read_number(entry.fields.get(field))
        if isinstance(value, str):
            unreadable[field] = value
            return None
        return value

    texts = {field: text(field) for field in TEXT_FIELDS}
    if texts["homonym"]:
        texts["homonym"] = homonym = untagged(texts["homonym"], None)
        texts = {field: untagged(written, homonym) for field, written in texts.items()}
    listed = read_choices(entry.fields.get("choices"))
    choices = as_ratings(listed)
    if listed is not None and choices is None:
        unreadable["choices"] = listed
    average, stdev = number("average"), number("stdev")
    return Instance(row_id or "", entry.place, Story(**texts), choices, average, stdev, unreadable)


def story_key(story: Story) -> str:
    """What the rows of one set-up share, whatever their case, spacing and punctuation."""
    return letters_of(story.precontext + story.sentence)


# One field's value


def is_redacted(value: object) -> bool:
    """Whether a value is the mark that the organisers put in a hidden label's place."""
    return isinstance(value, str) and value.strip() == REDACTED


def _absent(value: object) -> bool:
    return is_blank(value) or is_redacted(value)


def read_text(value: object, optional: bool = False) -> object:
    """Text in one Unicode form and with single spaces, or "" if there is none.

    A value that is not text comes back as something other than a string. In an `optional` field,
    a word such as `NA` means that there is none.
    """
    if _absent(value) or (optional and str(value).strip() in MISSING_WORDS):
        return ""
    if not isinstance(value, str):
        return value
    if re.search("[\ud800-\udfff]", value):  # half of an escaped character: not text
        return value.encode(errors="backslashreplace")
    return " ".join(unicodedata.normalize("NFC", value).split())


def read_number(value: object) -> float | str | None:
    """The number, or None if there is none. Any other value comes back quoted, for a message."""
    if _absent(value):
        return None
    number = as_number(value)
    return repr(value)[:40] if number is None else number


def read_choices(value: object) -> list[float | str | None] | None:
    """`read_number` of each item of a list, or of a cell such as `[4, 5, 3]`. None if absent."""
    if _absent(value):
        return None
    items = re.findall(r"[^\s,;\[\]]+", value) if isinstance(value, str) else without_numpy(value)
    if not isinstance(items, list | tuple):
        items = [items]
    return [read_number(item) for item in items]


def as_ratings(choices: Sequence[float | str | None] | None) -> list[int] | None:
    """The choices as integers, if there are some and all are whole ratings from 1 to 5."""
    if not choices:
        return None
    ratings = [int(choice) for choice in choices if isinstance(choice, float) and choice in RATINGS]
    return ratings if len(ratings) == len(choices) else None


def mean_and_sd(ratings: Sequence[int]) -> Label:
    """The label that these ratings give, computed as the official scorer does it.

    Another order of arithmetic could cross accuracy's boundary, which is strict.
    """
    stdev = statistics.stdev(ratings) if len(ratings) > 1 else 0.0
    return Label(sum(ratings) / len(ratings), stdev)


# The marks that other systems put around a homonym

WORDS = r" ?(?P<words>[^\W_](?:[^\W_]|[ '’-](?=[^\W_])){0,60}) ?"
# Such as <WSD>bank</WSD> and [TGT] bank [/TGT].
NAMED_MARKS = [
    re.compile(rf"{opening}{WORDS}{closing}", re.IGNORECASE)
    for opening, closing in (
        (r"<(?P<tag>[a-z][\w:|-]{0,30})(?:\s[^<>]{0,100})?>", r"<[/\\]?(?P=tag)>"),
        (r"&lt;(?P<tag>\w{1,30})&gt;", r"&lt;/(?P=tag)&gt;"),
        (r"\[(?P<tag>\w{1,30})\]", r"\[[/\\]?(?P=tag)\]"),
        (r"[<\[]\w{0,20}start\w{0,20}[>\]]", r"[<\[]\w{0,20}end\w{0,20}[>\]]"),
    )
]
# Such as **bank** and [[bank]].
PLAIN_MARKS = [
    re.compile(rf"(?<!\w){opening}{WORDS}{closing}(?!\w)")
    for opening, closing in (
        (r"(?P<mark>\*{1,3}|_{1,2}|`|==|@@|##)", r"(?P=mark)"),
        (r"\[{1,2}", r"\]{1,2}"),
        (r"\{{1,2}", r"\}{1,2}"),
        (r"<{1,2}", r">{1,2}"),
    )
]
ANY_MARK = re.compile(r"[<\[{*_`]|&lt;|==|@@|##")
MOST_NESTED_MARKS = 3


def untagged(text: str, homonym: str | None) -> str:
    """The text without the marks around its homonym, as in `<WSD>bank</WSD>` or `**bank**`.

    Marks around other words are the user's text, and stay. If `homonym` is None, all marks go.
    """
    if not ANY_MARK.search(text):
        return text
    is_missing = homonym is not None and find_homonym(homonym, text.replace("_", " ")) is None

    def bare(match: re.Match[str]) -> str:
        words = match["words"]
        # An irregular form, such as "ran" for "run", is known only by its tag.
        is_irregular = is_missing and match.re in NAMED_MARKS and " " not in words
        if homonym is None or is_irregular or find_homonym(homonym, words):
            return words
        return match[0]

    for _ in range(MOST_NESTED_MARKS):
        for pattern in NAMED_MARKS + PLAIN_MARKS:
            text = pattern.sub(bare, text)
    return text
