"""Reading a user's rows, from a file in any of its formats or from a program's own objects."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..core.errors import UserError
from .container import SUBMISSION, decode, open_contents
from .json_rows import from_document, read_json
from .rows import Records
from .table_rows import from_frame, read_delimited, read_parquet, read_workbook


def read_records(source: object, name: str = "the rows") -> Records:
    """`source` is a path, a DataFrame or Series, a list of dicts, or a mapping by id."""
    pandas = sys.modules.get("pandas")  # whoever holds a DataFrame has imported it
    if isinstance(source, str | os.PathLike):
        records = _read_file(Path(source))
    elif pandas and isinstance(source, pandas.DataFrame):
        records = from_frame(Records(name, "Python"), source)
    elif pandas and isinstance(source, pandas.Series):
        records = from_frame(
            Records(name, "Python"), source.rename_axis("id").to_frame("prediction")
        )
    elif isinstance(source, Iterable):
        document = source if isinstance(source, Mapping) else list(source)
        records = from_document(Records(name, "Python"), document)
        records.layout = "Python"
    else:
        raise UserError(f"{name}: expected a path, a DataFrame, a list of dicts or a mapping")
    if not records.rows:
        raise UserError(f"{records.name}: it has no rows")
    return records


def _read_file(path: Path) -> Records:
    contents = open_contents(path)
    name = contents.name
    if contents.kind != "text":
        return (read_workbook if contents.kind == "Excel" else read_parquet)(name, contents.data)
    text, encoding = decode(contents)
    if not text or text.isspace():
        raise UserError(f"{name}: the file is empty")
    is_json = re.match(r'\s*(\{|\[\s*(?:[\[\]{"\d-]|$))', text)  # not a title in brackets
    records = (read_json if is_json else read_delimited)(name, text)
    if encoding != "utf_8":
        records.departures.append("UTF-8 without a byte order mark")
    if contents.member not in (None, SUBMISSION):
        records.departures.append(f"{SUBMISSION} at the root of the zip")
    if contents.beside:
        records.departures.append("no other file in the zip")
    return records
