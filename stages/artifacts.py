"""What earlier stages made for a system.

This decides, say, whether a first phase's weights are used. So it lies outside `workspace`, whose
code no plan holds.
"""

from pathlib import Path

from .core.artifacts import Artifacts
from .core.files import digest
from .workspace import paths
from .workspace.plans import CHECKPOINT, Plan


def artifacts_of(root: Path, name: str, plan: Plan) -> Artifacts:
    return Artifacts(
        plan=digest(plan),
        checkpoint=plan.get("files", {}).get(CHECKPOINT, ""),
        states={split: root / paths.states(name, split) for split in paths.SPLITS},
        pretrained=root / paths.pretrained(name),
        primed=root / paths.primed(name),
        synonyms=root / paths.SYNONYMS,
        resume=root / paths.RESUME,
        own_settings=True,
    )
