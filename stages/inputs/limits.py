"""How large, how long and how deeply nested a user's file may be."""

import codecs
import re

import ijson

from ..core.errors import UserError

MAX_BYTES = 512 * 2**20
MAX_ROWS = 250_000
MAX_COLUMNS = 1000
MAX_NESTING = 32

# Generous bounds that follow from those, for where rows cannot be counted exactly.
MAX_CELLS = MAX_BYTES // 8  # of a sheet, which stores only those that hold something
MAX_LINES = 20 * MAX_ROWS  # a spreadsheet may follow its rows with a million empty ones
MAX_FILLED_LINES = 4 * MAX_ROWS  # a cell may hold line ends
MAX_DELIMITERS_IN_A_LINE = 1000 * MAX_COLUMNS  # empty columns do not count, nor a cell's commas
MAX_JSON_LINES = 80 * MAX_ROWS  # indented, a corpus row takes 25
MAX_JSON_COMMAS = 80 * MAX_ROWS
MAX_JSON_CONTAINERS = 20 * MAX_ROWS  # a corpus row is one object and two arrays
# ijson scans an unfinished value again with each piece, so its time grows with the square.
LONGEST_PARSED_VALUE = 16 * 2**20

# A table's title may open with a bracket too, as "[Draft] rows" does.
JSON_START = re.compile(r'\s*(\{|\[\s*(?:[\[\]{"\d-]|$))')
DELIMITERS = ",;\t|"
FILLED_LINE = re.compile(r"[^\s,;|\0][^\r\n]*")


def too_large(name: object) -> UserError:
    """The error for a file of more than `MAX_BYTES`."""
    return UserError(f"{name}: larger than the limit of {MAX_BYTES // 2**20} MB")


def too_long(name: object) -> UserError:
    """The error for a file of more than `MAX_ROWS`."""
    return UserError(f"{name}: longer than the limit of {MAX_ROWS:,} rows")


def too_wide(name: object) -> UserError:
    """The error for a file of more than `MAX_COLUMNS`."""
    return UserError(f"{name}: wider than the limit of {MAX_COLUMNS:,} columns")


def too_deep(name: object) -> UserError:
    """The error for JSON that is nested more deeply than `MAX_NESTING`."""
    return UserError(f"{name}: nested more than {MAX_NESTING} levels deep")


class TextLimits:
    """Refuses a text file that is past the limits while it is still being read.

    Parsed, millions of short rows would take gigabytes. A file that passes here may still be
    refused by its reader, which counts the rows exactly.
    """

    def __init__(self, name: str, start: bytes) -> None:
        """`name` is for messages, and `start` is the file's first chunk."""
        is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        # Windows-1252 loses its accents as UTF-8, which changes no count.
        encoding = "utf-16" if is_utf16 else "utf-8-sig"
        self.name = name
        self.decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
        self.json: _JsonLimits | None = None  # if the file is JSON
        self.lines = 0
        self.filled_lines = 0
        self.delimiters_in_line = 0

    def check(self, chunk: bytes) -> None:
        """Take the file's next bytes, from its first on. Raises a UserError at a limit."""
        text = self.decoder.decode(chunk)
        line_ends = max(text.count("\n"), text.count("\r"))
        self.lines += line_ends
        if not self.json and not self.filled_lines and JSON_START.match(text):
            self.json = _JsonLimits(self.name)
        if self.lines > (MAX_JSON_LINES if self.json else MAX_LINES):
            raise too_long(self.name)
        if self.json:
            self.json.check(text)
            return
        self.filled_lines += len(FILLED_LINE.findall(text))
        if self.filled_lines > MAX_FILLED_LINES:
            raise too_long(self.name)
        # Only a line that spans whole chunks can be too wide to parse.
        if line_ends:
            self.delimiters_in_line = 0
        else:
            self.delimiters_in_line += sum(map(text.count, DELIMITERS))
        if self.delimiters_in_line > MAX_DELIMITERS_IN_A_LINE:
            raise too_wide(self.name)


class _JsonLimits:
    """Counts the values of JSON or JSON Lines with a streaming parser, which keeps none of them.

    The parser stops at a syntax error. Saying what is wrong is left to the reader, and the rest
    of the text is then held to generous counts of its brackets and commas.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.events = ijson.sendable_list()
        self.parser = ijson.basic_parse_coro(self.events, multiple_values=True)
        self.parsing = True
        self.held_back = ""  # the end of the last piece, which may be half of a NaN
        self.since_last_event = 0  # characters
        # How many values so far are in the file itself, and in each array or object still open.
        self.lengths = [0]
        self.containers = 0
        self.unparsed_commas = 0

    def check(self, text: str) -> None:
        """Take the next piece of the text. Raises a UserError at a limit."""
        if self.parsing:
            self._parse(text)
            self._count_events()
        if not self.parsing:
            self.containers += text.count("{") + text.count("[")
            self.unparsed_commas += text.count(",")
        if self.containers > MAX_JSON_CONTAINERS or self.unparsed_commas > MAX_JSON_COMMAS:
            raise too_long(self.name)

    def _parse(self, piece: str) -> None:
        # Python writes NaN and Infinity, which are not JSON. Any number counts the same.
        text = self.held_back + piece
        ready = text.rstrip("NaInfity")
        self.held_back = text[len(ready) :]
        ready = ready.replace("NaN", "0").replace("Infinity", "0")
        try:
            if ready:  # to the parser, no bytes means the end
                self.parser.send(ready.encode())
        except (ijson.JSONError, ValueError, ArithmeticError):  # the last two from huge numbers
            self.parsing = False
        self.since_last_event = 0 if self.events else self.since_last_event + len(piece)
        if self.since_last_event > LONGEST_PARSED_VALUE:
            self.parsing = False

    def _count_events(self) -> None:
        for event, _ in self.events:
            if event in ("end_map", "end_array"):
                self.lengths.pop()
            elif event != "map_key":
                self.lengths[-1] += 1
                if self.lengths[-1] > MAX_ROWS:
                    raise too_long(self.name)
                if event in ("start_map", "start_array"):
                    if len(self.lengths) > MAX_NESTING:
                        raise too_deep(self.name)
                    self.lengths.append(0)
                    self.containers += 1
        self.events.clear()
