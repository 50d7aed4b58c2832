"""What a stage takes from earlier ones: its plan, and the artifacts that it hands its system.

This decides, say, whether a first phase's weights are used, so every training plan hashes it.
"""

import json
from pathlib import Path
from typing import Any

from .core.artifacts import Artifacts
from .core.errors import UserError
from .core.files import digest
from .core.manifest import CHECKPOINT, Plan
from .workspace import paths


def read_planned(name: str, step: str) -> Any:
    """What `check` wrote for one step of a row, as parsed JSON."""
    if not paths.plan(name, step).is_file():
        raise UserError(f"{name} has no plan to {step}: run `dvc repro check`")
    return json.loads(paths.plan(name, step).read_bytes())


def read_plan(name: str, step: str) -> Plan:
    """A system's plan to train, or for a step before that."""
    return Plan.model_validate(read_planned(name, step))


def artifacts_of(root: Path, name: str, plan: Plan | None) -> Artifacts:
    """Where a system finds what earlier stages made for it. A model of format 1 has no plan."""
    return Artifacts(
        plan=digest(plan.as_json()) if plan else "",
        checkpoint=plan.files.get(CHECKPOINT, "") if plan else "",
        states={split: root / paths.states(name, split) for split in paths.TRAINING_SPLITS},
        pretrained=root / paths.pretrained(name),
        primed=root / paths.primed(name),
        synonyms=root / paths.SYNONYMS,
        resume=root / paths.RESUME,
        own_settings=True,
    )
