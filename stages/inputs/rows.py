"""What every reader gives: a file's rows, each with its place and its fields by column."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import UserError, first_few
from .limits import MAX_COLUMNS, too_wide

# A row with one of these is a table's header, and an object with one is a row.
HEADER_WORDS = {"id", "sample_id", "homonym", "judged_meaning", "sentence", "prediction", "pred"}


@dataclass(frozen=True, slots=True)
class Record:
    place: str  # "row 7" or "line 8"
    fields: dict[str, Any]


@dataclass
class Records:
    name: str
    layout: str  # "JSON", "JSON Lines", "CSV", "Excel", "Parquet" or "Python"
    rows: list[Record] = field(default_factory=list)
    headings: dict[str, str] = field(default_factory=dict)  # each column as the user spelt it
    # What the official scorer would want otherwise, were these predictions.
    departures: list[str] = field(default_factory=list)
    bare_keys: list[str] = field(default_factory=list)  # of an object that holds only plain values

    def columns(self, place: str, headings: Iterable[object]) -> list[str]:
        """The columns that these headings name. A blank one is named by its position."""
        columns = []
        for position, heading in enumerate(map(str, headings), 1):
            columns.append(name := column_name(heading) or f"unnamed_column_{position}")
            if name not in self.headings or heading != name:
                self.headings[name] = heading
            if max(position, len(self.headings)) > MAX_COLUMNS:
                raise too_wide(self.name)
        if len(set(columns)) < len(columns):
            twice = [name for name, n in Counter(columns).items() if n > 1]
            raise UserError(f"{self.name}: {place} has a field twice: {first_few(twice)}")
        return columns


def column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.replace("\ufeff", "").strip().lower())
