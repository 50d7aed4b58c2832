"""What dvc.yaml says of a family's stages, read without the seconds that DVC takes."""

import re
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.params import Params, leaves
from . import paths
from .memo import remembered_hash
from .settings import load_yaml, read_params

RUN_RECORD = "reports/runs/${item}/run.json"
# Plans and a model's `data` already cover these.
COVERED = re.compile(r"stages\b|data/(plans|prepared|states|starts|pretrained|synonyms|pairs)\b")


def read_stages(root: Path) -> Params:
    """The `stages` of dvc.yaml, with anchors resolved and loops not expanded."""
    text = (root / paths.PIPELINE).read_text(encoding="utf-8")
    return load_yaml(text, paths.PIPELINE).get("stages", {})


def _groups(stages: Params, family: str) -> list[Params]:
    return [
        group["do"]
        for group in stages.values()
        if group.get("foreach") == f"${{families.{family}}}"
    ]


def trains(group: Params) -> bool:
    """Whether a group's `do` is the stage that trains."""
    return "stages.train " in group.get("cmd", "")


def writes_record(group: Params) -> bool:
    """Whether a group's `do` lists run.json among its outputs."""
    outs: list[Any] = [out for kind in ("outs", "plots", "metrics") for out in group.get(kind, [])]
    return any(RUN_RECORD in ([out] if isinstance(out, str) else out) for out in outs)


def require_groups(stages: Params, family: str) -> None:
    """Refuse a family that dvc.yaml does not train and record in stages of their own."""
    if not any(writes_record(group) and not trains(group) for group in _groups(stages, family)):
        lines = [
            f"  {step}_{family}:\n    foreach: ${{families.{family}}}\n    do: *{step}"
            for step in ("train", "record")
        ]
        heading = f"dvc.yaml needs these groups for {family}, and only the second writes run.json:"
        raise UserError("\n".join([heading, *lines]))


def own_inputs(root: Path, name: str, family: str) -> dict[str, str]:
    """The hash of each of the user's files that a system's training stage lists under `deps`."""
    group = next(filter(trains, _groups(read_stages(root), family)), {})
    deps = [dep for dep in group.get("deps", []) if not COVERED.match(dep)]
    values = leaves(read_params(root)) | {"item": name} if deps else {}
    files = [re.sub(r"\$\{(.*?)\}", lambda key: str(values.get(key[1])), dep) for dep in deps]
    return {file: remembered_hash(root, file) for file in files if (root / file).exists()}
