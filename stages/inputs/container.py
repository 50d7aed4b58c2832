"""Opening a user's file, zipped or not, as text or as the bytes of a workbook or Parquet table."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from charset_normalizer import from_bytes

from ..core.errors import UserError, first_few
from .limits import MAX_BYTES, MAX_ROWS, Census, too_large, too_long

SUBMISSION = "predictions.jsonl"
CHUNK = 2**20
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# The header of its first page follows the magic word, which a title could also begin with.
PARQUET = b"PAR1\x15"
TITLE_ROWS = 20


@dataclass(frozen=True)
class Contents:
    name: str
    kind: Literal["text", "Excel", "Parquet"]
    data: bytes
    member: str | None = None  # the file's path in its zip
    beside: int = 0  # other files in that zip


def open_contents(path: Path) -> Contents:
    if path.stat().st_size > MAX_BYTES:
        raise too_large(path)
    with path.open("rb") as file:
        if not file.peek(4).startswith(ZIP):
            return Contents(str(path), *_read(str(path), file))
        try:
            with zipfile.ZipFile(file) as archive:
                return _unzip(path, archive)
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError) as error:
            raise UserError(f"{path}: the zip cannot be read: {error}") from None


def decode(contents: Contents) -> tuple[str, str]:
    """The text, and its encoding: `utf_8` only where it has no byte order mark."""
    # With its statistics turned off, the first encoding that fits wins, so UTF-8 stays UTF-8.
    found = from_bytes(
        contents.data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if found is None or "\0" in str(found):
        raise UserError(f"{contents.name}: not text that can be read: save the file as UTF-8")
    return str(found), found.encoding + "_marked" * found.bom


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK), b"")


def _read(name: str, file: IO[bytes]) -> tuple[Literal["text", "Parquet"], bytes]:
    chunks, size, census = [], 0, Census()
    for chunk in _chunks(file):
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_BYTES:
            raise too_large(name)
        if chunks[0].startswith(OLD_EXCEL):
            raise UserError(f"{name}: an .xls or encrypted workbook: save it as .xlsx or CSV")
        if not chunks[0].startswith(PARQUET) and census.is_too_long(chunk):
            raise too_long(name)
    data = b"".join(chunks)
    return "Parquet" if data.startswith(PARQUET) else "text", data


def _unzip(path: Path, archive: zipfile.ZipFile) -> Contents:
    if "xl/workbook.xml" in archive.namelist():
        _measure_workbook(path, archive)
        return Contents(str(path), "Excel", path.read_bytes())
    files = {
        info: PurePosixPath(info.filename).name
        for info in archive.infolist()
        if not info.is_dir() and not re.search(r"(^|/)(\.[^/]|__MACOSX)", info.filename)
    }
    if {"[Content_Types].xml", "mimetype"} & {*files.values()}:
        raise UserError(f"{path}: not an Excel workbook: save it as .xlsx or CSV")
    found = [info for info, name in files.items() if name == SUBMISSION] or list(files)
    if len(found) != 1:
        held = first_few([info.filename for info in found]) or "nothing"
        raise UserError(f"{path}: expected one {SUBMISSION} in the zip, but found {held}")
    name = f"{path}:{found[0].filename}"
    if found[0].file_size > MAX_BYTES:
        raise too_large(name)
    with archive.open(found[0]) as member:
        return Contents(name, *_read(name, member), found[0].filename, len(files) - 1)


def _measure_workbook(path: Path, archive: zipfile.ZipFile) -> None:
    """From its XML's bytes, since openpyxl would take a minute to reach the limit."""
    if sum(info.file_size for info in archive.infolist()) > MAX_BYTES:
        raise too_large(path)
    for info in archive.infolist():
        if info.filename.startswith("xl/worksheets/"):
            with archive.open(info) as sheet:
                if sum(c.count(b"</c></row>") for c in _chunks(sheet)) > MAX_ROWS + TITLE_ROWS:
                    raise too_long(path)
