"""Opening a user's file, zipped or not, as text or as the bytes of a workbook or Parquet table."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from charset_normalizer import from_bytes

from ..core.errors import UserError, first_few
from .limits import MAX_BYTES, MAX_ROWS, TextLimits, too_large, too_long

SUBMISSION = "predictions.jsonl"  # the file that the official scorer looks for in a zip
CHUNK = 2**20
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# The header of its first page follows the magic word, which a title could also begin with.
PARQUET = b"PAR1\x15"
TITLE_ROWS = 20  # how far down a table's header is looked for
HIDDEN = re.compile(r"(^|/)(\.[^/]|__MACOSX)")  # what an operating system adds to a zip


@dataclass(frozen=True)
class Contents:
    """The bytes of a user's file, unzipped, and what kind of file they are."""

    name: str  # what messages call it
    kind: Literal["text", "Excel", "Parquet"]
    data: bytes
    member: str | None = None  # the file's path in its zip
    other_members: int = 0  # how many more files that zip holds


def open_contents(path: Path) -> Contents:
    """Read a file, or the one file of predictions or stories in a zip, within the limits."""
    if path.stat().st_size > MAX_BYTES:
        raise too_large(path)
    with path.open("rb") as file:
        if not file.peek(4).startswith(ZIP):
            return _read(str(path), file)
        try:
            with zipfile.ZipFile(file) as archive:
                return _unzip(path, archive)
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError, EOFError) as error:
            raise UserError(f"{path}: the zip cannot be read: {error}") from None


def decode(name: str, data: bytes) -> tuple[str, bool]:
    """The text of UTF-8, UTF-16 or Windows-1252 bytes, and whether they are plain UTF-8.

    Plain means without a byte order mark. `name` is for the message if they are not text.
    """
    # With its statistics turned off, the first encoding that fits wins, so UTF-8 stays UTF-8.
    found = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if found is None or "\0" in str(found):
        raise UserError(f"{name}: not text that can be read: save the file as UTF-8")
    return str(found), found.encoding == "utf_8" and not found.bom


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(CHUNK):
        yield chunk


def _read(name: str, file: IO[bytes]) -> Contents:
    """In chunks, to stop as soon as a limit is passed."""
    chunk = file.read(CHUNK)
    if chunk.startswith(OLD_EXCEL):
        raise UserError(f"{name}: an .xls or encrypted workbook: save it as .xlsx or CSV")
    is_parquet = chunk.startswith(PARQUET)
    limits, data = TextLimits(name, chunk), io.BytesIO()
    while chunk:
        data.write(chunk)
        if data.tell() > MAX_BYTES:
            raise too_large(name)
        if not is_parquet:
            limits.check(chunk)
        chunk = file.read(CHUNK)
    return Contents(name, "Parquet" if is_parquet else "text", data.getvalue())


def _unzip(path: Path, archive: zipfile.ZipFile) -> Contents:
    if "xl/workbook.xml" in archive.namelist():
        _measure_workbook(path, archive)
        return Contents(str(path), "Excel", path.read_bytes())
    files = {
        info: PurePosixPath(info.filename).name
        for info in archive.infolist()
        if not info.is_dir() and not HIDDEN.search(info.filename)
    }
    if {"[Content_Types].xml", "mimetype"} & set(files.values()):  # another office document
        raise UserError(f"{path}: not an Excel workbook: save it as .xlsx or CSV")
    found = [info for info, name in files.items() if name == SUBMISSION] or list(files)
    if len(found) != 1:
        held = first_few([info.filename for info in found]) or "nothing"
        raise UserError(f"{path}: expected one {SUBMISSION} in the zip, but found {held}")
    name = f"{path}:{found[0].filename}"
    if found[0].file_size > MAX_BYTES:
        raise too_large(name)
    with archive.open(found[0]) as member:
        contents = _read(name, member)
    return replace(contents, member=found[0].filename, other_members=len(files) - 1)


def _measure_workbook(path: Path, archive: zipfile.ZipFile) -> None:
    """Check the limits on its XML's bytes, since openpyxl would take a minute to reach them."""
    if sum(info.file_size for info in archive.infolist()) > MAX_BYTES:
        raise too_large(path)
    for info in archive.infolist():
        if info.filename.startswith("xl/worksheets/"):
            with archive.open(info) as sheet:
                rows = sum(chunk.count(b"</c></row>") for chunk in _chunks(sheet))
            if rows > MAX_ROWS + TITLE_ROWS:
                raise too_long(path)
