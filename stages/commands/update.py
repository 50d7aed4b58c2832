"""`ambistory update`"""

import sys
from argparse import Namespace
from pathlib import Path

from ..core.errors import warn
from ..results.status import Status
from ..workspace.graph import Pipeline
from ..workspace.groups import add_missing_lists
from ..workspace.update import Updater


def main(arguments: Namespace) -> None:
    if added := add_missing_lists(Path()):
        warn(f"params.yaml lacked {', '.join(added)}, which are now there, empty")
    announced = False

    def announce(pipeline: Pipeline) -> None:
        """Once, and as soon as it is known: new rows of data may show only after a wave."""
        nonlocal announced
        if not announced and (notice := Status(pipeline).training_notice()):
            print(notice, file=sys.stderr)
            announced = True

    Updater(Path.cwd()).catch_up(before_wave=announce)
    print("Everything is up to date: reports/index.html")
