"""Refuse bad parameters, write every plan, and clear away what removed rows left behind."""

import os
import sys
from pathlib import Path

from .core.errors import run
from .core.files import staged
from .plan import system_class
from .runs.plans import Planner
from .runs.pruning import add_placeholders, prune
from .workspace import paths
from .workspace.processes import NO_ESTIMATE


def print_estimate(plan_texts: dict[str, str]) -> None:
    """Say what a `dvc repro` is about to train, since DVC runs this stage first."""
    from .runs.remedies import Remedies  # with DVC, which is slow to import
    from .runs.status import Status
    from .workspace.pipeline import Pipeline

    remedies = Remedies(Status(Path(), Pipeline(Path(), plan_texts)))
    for notice in (*remedies.altered(), remedies.fresh_clone_notice(), remedies.training_notice()):
        if notice:
            print(notice, file=sys.stderr)


def main() -> None:
    planner = Planner(Path(), system_class)
    texts = planner.texts()
    with staged(paths.PLANS) as draft:
        for path, text in texts.items():
            file = draft / Path(path).relative_to(paths.PLANS)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
    prune(Path(), planner.settings)
    add_placeholders(Path(), planner.settings)
    if "DVC_STAGE" in os.environ and NO_ESTIMATE not in os.environ:
        print_estimate(texts)


if __name__ == "__main__":
    run(main)
