"""`ambistory update`"""

from argparse import Namespace
from pathlib import Path

from ..core.errors import warn
from ..workspace.groups import add_missing_lists
from ..workspace.update import Updater


def main(arguments: Namespace) -> None:
    if added := add_missing_lists(Path()):
        warn(f"params.yaml lacked {', '.join(added)}, which are now there, empty")
    Updater(Path.cwd()).catch_up()
    print("Everything is up to date: reports/index.html")
