"""Numbers, ids and lines as other tools write them."""

import math
import numbers
import re
from collections.abc import Iterator

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")


def is_blank(value: object) -> bool:
    """Null, white space, or what pandas puts in an empty cell."""
    if isinstance(value, str):
        return not value.strip()
    if type(value).__name__ in ("NAType", "NaTType"):
        return True
    return value is None or (isinstance(value, float) and math.isnan(value))


def _written(value: object) -> str:
    readable = isinstance(value, numbers.Number | str) and not isinstance(value, bool)
    return str(value).strip() if readable and not is_blank(value) else ""


def as_number(value: object) -> float | None:
    """A finite number, or the text of one. On a scale of 1 to 5, a comma is a decimal mark."""
    text = _written(value).replace("\N{MINUS SIGN}", "-")
    if len(text) > 100 or not NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def as_id(value: object) -> str | None:
    """7, 7.0 and "7" are one id."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", _written(value)) or None


def text_lines(text: str) -> Iterator[str]:
    """With their ends, and lazily: a StringIO would hold four bytes a character."""
    return (line[0] for line in LINE.finditer(text))
