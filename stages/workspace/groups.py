"""What dvc.yaml says of a family's stages, read without the seconds that DVC takes."""

import re
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.params import Params, leaves
from . import paths
from .memo import remembered_hash
from .settings import editing_params, load_yaml, read_params

RUN_RECORD = "reports/runs/${item}/run.json"
# Plans and a model's `data` already cover these.
COVERED = re.compile(r"stages\b|data/(plans|prepared|states|starts|pretrained|synonyms|pairs)\b")


def read_stages(root: Path) -> Params:
    text = (root / paths.PIPELINE).read_text(encoding="utf-8")
    return load_yaml(text, paths.PIPELINE).get("stages", {})


def _groups(stages: Params, family: str) -> list[Params]:
    return [s["do"] for s in stages.values() if s.get("foreach") == f"${{families.{family}}}"]


def _writes_record(group: Params) -> bool:
    outs: list[Any] = [out for kind in ("outs", "plots", "metrics") for out in group.get(kind, [])]
    return any(RUN_RECORD in ([out] if isinstance(out, str) else out) for out in outs)


def require_groups(stages: Params, family: str) -> None:
    if not any(map(_writes_record, _groups(stages, family))):
        lines = [
            f"  {step}_{family}:\n    foreach: ${{families.{family}}}\n    do: *{step}"
            for step in ("train", "record")
        ]
        raise UserError("\n".join([f"dvc.yaml needs these groups for {family}:", *lines]))


class Training:
    """The stage that trains one system."""

    def __init__(self, root: Path, name: str, family: str) -> None:
        self.root, self.name = root, name
        groups = _groups(read_stages(root), family)
        self.group = next((group for group in groups if "stages.train " in group["cmd"]), {})

    @property
    def writes_record(self) -> bool:
        return _writes_record(self.group)

    def own_inputs(self) -> dict[str, str]:
        """The hash of each of the user's files among its deps, of those that are here."""
        deps = [dep for dep in self.group.get("deps", []) if not COVERED.match(dep)]
        values = leaves(read_params(self.root)) | {"item": self.name} if deps else {}
        files = [re.sub(r"\$\{(.*?)\}", lambda key: str(values.get(key[1])), dep) for dep in deps]
        return {f: remembered_hash(self.root, f) for f in files if (self.root / f).exists()}


def add_missing_lists(root: Path) -> list[str]:
    """Give an earlier release's params.yaml each list that dvc.yaml loops over, empty.

    DVC has no default for a list.
    """
    loops = " ".join(str(stage.get("foreach")) for stage in read_stages(root).values())
    wanted = dict.fromkeys(re.findall(r"\$\{(families\.\w+|primed)\}", loops))
    present = leaves(read_params(root))
    if missing := [key for key in wanted if key not in present]:
        with editing_params(root) as params:
            for section, _, key in (dotted.rpartition(".") for dotted in missing):
                (params.setdefault(section, {}) if section else params)[key] = []
    return missing
