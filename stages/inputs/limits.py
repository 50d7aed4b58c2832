"""How large, how long and how deeply nested a user's file may be."""

import re

import numpy as np

from ..core.errors import UserError

MAX_BYTES = 512 * 2**20
MAX_ROWS = 250_000
MAX_COLUMNS = 1000
MAX_NESTING = 32
MAX_CELLS = MAX_BYTES // 8  # of a sheet, which stores only those that hold something
# A spreadsheet may follow its rows with a million empty ones, and a cell may hold line ends.
MAX_LINES, MAX_FILLED_LINES = 20 * MAX_ROWS, 4 * MAX_ROWS

FILLED_LINE = re.compile(rb"[^\s,;|\0][^\r\n]*")
NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))


def too_large(name: object) -> UserError:
    return UserError(f"{name}: larger than the limit of {MAX_BYTES // 2**20} MB")


def too_long(name: object) -> UserError:
    return UserError(f"{name}: longer than the limit of {MAX_ROWS:,} rows")


def too_wide(name: object) -> UserError:
    return UserError(f"{name}: wider than the limit of {MAX_COLUMNS:,} columns")


def too_deep(name: object) -> UserError:
    return UserError(f"{name}: nested more than {MAX_NESTING} levels deep")


class Census:
    """Sees, from bytes as they are read, that a text is far too long to be worth parsing.

    It only ever undercounts rows. The readers count them exactly.
    """

    def __init__(self) -> None:
        self.json: bool | None = None
        self.lines = self.filled_lines = self.depth = self.quotes = 0
        self.escaping = False
        # By depth: the file's own array or object, a row or a column, and anything deeper.
        self.opened, self.commas = np.zeros((2, 4), dtype=np.int64)

    def is_too_long(self, chunk: bytes) -> bool:
        if self.json is None and (start := chunk.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")):
            self.json = start.startswith((b"[", b"{"))
        self.lines += max(chunk.count(b"\n"), chunk.count(b"\r"))
        if not self.json:
            self.filled_lines += len(FILLED_LINE.findall(chunk))
            return self.filled_lines > MAX_FILLED_LINES or self.lines > MAX_LINES
        self._count_structure(chunk)
        return bool(
            self.opened[1] > MAX_ROWS
            or (self.commas > MAX_ROWS * self.opened.clip(min=1)).any()
            or self.opened.sum() > MAX_LINES
            or self.lines > 4 * MAX_LINES  # indented, a corpus row takes 25
        )

    def _count_structure(self, chunk: bytes) -> None:
        chunk = (b"\\" * self.escaping + chunk.replace(b"\0", b"")).replace(b"\\\\", b"")
        self.escaping = chunk.endswith(b"\\")
        marks = np.frombuffer(chunk.replace(b'\\"', b"").translate(None, NOT_STRUCTURE), np.uint8)
        quotes = marks == ord('"')
        marks = marks[(self.quotes + quotes.cumsum()) % 2 == 0]
        self.quotes += int(quotes.sum())
        opens = np.isin(marks, list(b"[{"))
        steps = opens.astype(np.int64) - np.isin(marks, list(b"]}"))
        depths = (self.depth + steps.cumsum()).clip(0, 3)
        self.depth += int(steps.sum())
        self.opened += np.bincount(depths[opens], minlength=4)
        self.commas += np.bincount(depths[marks == ord(",")], minlength=4)
