"""Working through many items, with progress on standard error."""

import sys
from collections.abc import Sequence
from typing import Any, TypeVar

from tqdm import tqdm

E = TypeVar("E")


def chunks(items: Sequence[E], size: int) -> list[Sequence[E]]:
    """The items in slices of this size, of which the last may be shorter."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def progress_bar(name: str, total: int, unit: str, done: int = 0) -> Any:
    """It is redrawn seldom where it goes to a log."""
    refresh = 0.2 if sys.stderr.isatty() else 30
    return tqdm(desc=name, total=total, initial=done, unit=unit, mininterval=refresh)
