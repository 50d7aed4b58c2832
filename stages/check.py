"""Refuse bad parameters, write every plan, and clear away what removed rows left behind."""

import os
import sys
from pathlib import Path

from .core.errors import run
from .core.files import staged
from .plan import plan_texts, system_class
from .workspace import paths
from .workspace.leftovers import clear_leftovers
from .workspace.plans import Planner
from .workspace.processes import NO_ESTIMATE
from .workspace.settings import settings_of


def print_estimate(plan_texts: dict[str, str]) -> None:
    """DVC runs this stage first, so here is where a run can say what it is about to cost."""
    from .results.status import Status  # with DVC, which is slow to import
    from .workspace.graph import Pipeline

    status = Status(Pipeline(Path(), plan_texts))
    for notice in filter(None, (status.fresh_clone_notice(), status.training_notice())):
        print(notice, file=sys.stderr)


def main() -> None:
    planner = Planner.of(Path(), system_class)
    texts, rows = plan_texts(planner)
    with staged(paths.PLANS) as draft:
        for path, text in texts.items():
            file = draft / Path(path).relative_to(paths.PLANS)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
    clear_leftovers(Path(), settings_of(planner.params), rows)
    if "DVC_STAGE" in os.environ and NO_ESTIMATE not in os.environ:
        print_estimate(texts)


if __name__ == "__main__":
    run(main)
