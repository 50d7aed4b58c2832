"""Writing tables that spreadsheets will open."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

FORMULA = re.compile(r"(?![+-]?[\d.,]+([eE][+-]?\d+)?\Z)\s*[=+\-@]")


def as_text(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def delimited(rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    """CSV or TSV, in which no cell is a formula to a spreadsheet."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([as_text(cell) for cell in row] for row in rows)
    return text.getvalue()
