"""Numbers and ids as other tools write them."""

import math
import re

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)


def as_number(value: object) -> float | None:
    """A finite number, or the text of one. On a scale of 1 to 5, a comma is a decimal mark."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    if len(text) > 100 or not NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def as_id(value: object) -> str | None:
    """7, 7.0 and "7" are one id."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    return re.sub(r"^(\d+)[.,]0+$", r"\1", str(value).strip()) or None
