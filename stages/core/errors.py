"""Errors that the user can fix, and how a command reports them."""

import sys
from collections.abc import Callable, Sequence

SHOWN = 5


class UserError(Exception):
    """Bad input or settings: shown as a message, without a traceback."""


def first_few(items: Sequence[object], separator: str = ", ", most: int = SHOWN) -> str:
    shown = separator.join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown}{separator}and {len(items) - most} more"


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def run(main: Callable[..., object]) -> None:
    """Call a stage's `main` with the command line's arguments."""
    try:
        main(*sys.argv[1:])
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
