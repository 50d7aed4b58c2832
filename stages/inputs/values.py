"""Numbers, ids and lines as other tools write them."""

import math
import numbers
import re
from collections.abc import Iterator

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
LONGEST_NUMBER = 100  # characters
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")


def is_blank(value: object) -> bool:
    """Whether a value is null, white space, or what pandas puts in an empty cell."""
    if isinstance(value, str):
        return not value.strip()
    if type(value).__name__ in ("NAType", "NaTType"):
        return True
    return value is None or (isinstance(value, float) and math.isnan(value))


def _written(value: object) -> str:
    """A number or a string as text. Anything else gives the empty string."""
    if isinstance(value, bool) or not isinstance(value, numbers.Number | str) or is_blank(value):
        return ""
    return str(value).strip()


def as_number(value: object) -> float | None:
    """The finite number that a value is or spells, or else None.

    A comma is a decimal mark, since no rating reaches the thousands.
    """
    text = _written(value).replace("\N{MINUS SIGN}", "-")
    if len(text) > LONGEST_NUMBER or not NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def as_id(value: object) -> str | None:
    """A value as an id: 7, 7.0 and "7" all give "7". None if it is blank or cannot be one."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", _written(value)) or None


def text_lines(text: str) -> Iterator[str]:
    """A text's lines with their ends, one at a time. StringIO would take four bytes a character."""
    return (line[0] for line in LINE.finditer(text))


def without_numpy(value: object) -> object:
    """A numpy array or number as Python's own list or number. Anything else is unchanged."""
    return value.tolist() if hasattr(value, "tolist") else value
