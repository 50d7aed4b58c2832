"""Keeping each comment of a YAML file above its own key, through any edit.

ruamel ties a comment to whatever comes before it. Deleting that would delete the comment, and
adding to it would part the comment from its key.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from ruamel.yaml import YAML

Place = tuple[str, ...]  # the keys that lead to an entry. A list's item goes by its value.
END: Place = ()


def _entries(node: Any, within: Place = ()) -> Iterator[tuple[Place, int]]:
    """Each entry with its line, in the file's order."""
    if isinstance(node, dict):
        for key, value in node.non_merged_items():  # type: ignore[attr-defined]
            yield (*within, str(key)), node.lc.key(key)[0]  # type: ignore[attr-defined]
            yield from _entries(value, (*within, str(key)))
    elif isinstance(node, list):
        for position, item in enumerate(node):
            yield (*within, str(item)), node.lc.item(position)[0]  # type: ignore[attr-defined]


def _lines_of_entries(text: str) -> dict[Place, int]:
    return {**dict(_entries(YAML().load(text))), END: len(text.splitlines())}


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


@dataclass(frozen=True)
class Comments:
    """The comments of a YAML file that have lines to themselves, by the entry below them."""

    above: dict[Place, list[str]]  # comments and blank lines, for every entry in the file's order

    @classmethod
    def taken_from(cls, text: str) -> tuple[Self, str]:
        """The comments that have lines to themselves, and the text without them."""
        lines = text.splitlines()
        above: dict[Place, list[str]] = {}
        taken: set[int] = set()
        for place, line in _lines_of_entries(text).items():
            # A deeper `#` may be a line of a block of text.
            depth, first = _indent(lines[line]) if place else 0, line
            while first and first - 1 not in taken:
                before = lines[first - 1]
                if before.strip() and (before.strip()[0] != "#" or _indent(before) > depth):
                    break
                first -= 1
            above[place] = lines[first:line]
            taken.update(range(first, line))
        return cls(above), "".join(f"{x}\n" for i, x in enumerate(lines) if i not in taken)

    def take_edits(self, base: Self, theirs: Self) -> None:
        """Take each comment that `theirs` added or changed since `base`, unless we changed it."""
        for place, comment in theirs.above.items():
            before = base.above.get(place, [])
            if comment != before and self.above.get(place, []) == before:
                self.above[place] = comment

    def put_into(self, text: str) -> str:
        """A text with these comments in it.

        A deleted block's inner comments go. One above it may head a section, so it stays.
        """
        now = _lines_of_entries(text)
        inserted: dict[int, list[str]] = defaultdict(list)
        waiting: list[str] = []
        for place, comment in self.above.items():
            if place in now:
                inserted[now[place]] += waiting + comment
                waiting = []
            elif place[:-1] in now and any(map(str.strip, comment)):
                waiting += comment
        lines = []
        for number, line in enumerate(text.splitlines()):
            lines += [*inserted[number], line]
        return "".join(f"{line}\n" for line in lines + inserted[now[END]])
