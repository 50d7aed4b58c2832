"""Errors that the user can fix, and how a command reports them."""

import errno
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

SHOWN = 5
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
DOWNLOAD_FAILED = "download failed"  # the flows retry a stage whose error begins so


class UserError(Exception):
    """Bad input or settings, or any failure with a cause that the user can act on."""


def first_few(items: Sequence[object], separator: str = ", ", most: int = SHOWN) -> str:
    """A list for a message, cut short with "and N more"."""
    shown = separator.join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown}{separator}and {len(items) - most} more"


def warn(message: str) -> None:
    """Tell the user, on standard error."""
    print(f"warning: {message}", file=sys.stderr)


@contextmanager
def user_errors() -> Iterator[None]:
    """A file that is missing or cannot be written is the user's to mend too."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{'the disk is full: ' * (error.errno in NO_ROOM)}{error}") from error


def run(main: Callable[..., object]) -> None:
    """Call a stage's `main` with the command line's arguments."""
    try:
        with user_errors():
            main(*sys.argv[1:])
    except UserError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
