"""`ambistory update`"""

from argparse import Namespace
from pathlib import Path

from ..workspace.update import Updater


def main(arguments: Namespace) -> None:
    Updater(Path.cwd()).catch_up()
    print("Everything is up to date: reports/index.html")
