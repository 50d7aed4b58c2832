"""Print each plan as `check` would write it, by its path."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from .core.errors import run
from .runs.plans import Planner


def system_class(family: str) -> object:
    """A family's class. It is imported late, since remembered plans need no torch."""
    from .systems import store

    return store.system_class(family)


def main() -> None:
    with redirect_stdout(sys.stderr):  # a family may print as it is imported
        texts = Planner(Path(), system_class).texts()
    print(json.dumps(texts))


if __name__ == "__main__":
    run(main)
