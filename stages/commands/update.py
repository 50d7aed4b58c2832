"""`ambistory update`"""

import sys
from argparse import Namespace
from pathlib import Path

from ..core.errors import UserError, warn
from ..runs.migrations import add_missing_lists
from ..runs.remedies import Remedies
from ..runs.status import Status
from ..workspace.git import define_merge_drivers
from ..workspace.pipeline import Pipeline
from ..workspace.update import Updater


def main(arguments: Namespace) -> None:
    define_merge_drivers(Path())
    if added := add_missing_lists(Path()):
        warn(f"params.yaml lacked {', '.join(added)}, which are now there, empty")
    if altered := Remedies(Status(Path())).altered():
        raise UserError("\n".join(["nothing was run, as these must be restored first:", *altered]))
    announced = False

    def before_wave(pipeline: Pipeline) -> None:
        """The notice comes as soon as it is known: new rows of data may show only after a wave."""
        nonlocal announced
        remedies = Remedies(Status(pipeline.root, pipeline))
        if not announced and (notice := remedies.training_notice()):
            print(notice, file=sys.stderr)
            announced = True

    Updater(Path.cwd()).catch_up(before_wave=before_wave)
    print("Everything is up to date: reports/index.html")
