"""Migrating the lock and the long runs' inputs of 0.2.0, in which two plans served every system."""

import re
from pathlib import Path

from ..core.files import write_text
from ..workspace import paths
from ..workspace.long import finished_runs
from ..workspace.plans import AFTER_TRAINING

SHARED_PLAN = re.compile(rf"data/plans/({'|'.join(AFTER_TRAINING)})\.code")
STAGE_OF_A_SYSTEM = re.compile(r"^  \w+@([\w-]+):\n(?:    .*\n)*", re.MULTILINE)


def _own_plans(text: str, name: str) -> str:
    return SHARED_PLAN.sub(lambda found: paths.plan(name, found[1]).as_posix(), text)


def give_each_system_its_plans(root: Path) -> None:
    """A system's own plan has the shared one's bytes, so only the paths change."""
    if SHARED_PLAN.search((root / paths.PIPELINE).read_text(encoding="utf-8")):
        return  # the user's dvc.yaml still asks for them
    for name in finished_runs(root):
        file = root / paths.record(name, "inputs")
        write_text(file, _own_plans(file.read_text(encoding="utf-8"), name))
    if (lock := root / paths.LOCK).is_file():
        text = lock.read_text(encoding="utf-8")
        write_text(lock, STAGE_OF_A_SYSTEM.sub(lambda stage: _own_plans(stage[0], stage[1]), text))
