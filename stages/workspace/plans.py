"""Plans: all that makes each result, equal on every machine. Stages depend on these."""

import hashlib
import json
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.files import content_hash
from ..core.params import Params, leaves
from . import paths
from .code import Code
from .evidence import kept_plans
from .groups import read_stages, require_groups
from .memo import remembered, remembered_hash
from .processes import output
from .resolving import Resolved, SystemClass, resolve_all
from .settings import read_params

Plan = dict[str, Any]
# The numerical libraries that importing each package brings to bear.
LIBRARIES = {
    **{name: [name] for name in ("numpy", "scipy", "torch", "peft", "xgboost", "lightgbm")},
    "transformers": ["transformers", "tokenizers"],
    "sentence_transformers": ["sentence-transformers", "transformers", "tokenizers"],
    "sklearn": ["scikit-learn"],
}
CHECKPOINT = "encoder.checkpoint"
AFTER_TRAINING = ("predict", "analyse")  # steps whose plan is only a hash of their code


def named(settings: Params) -> Params:
    """Each setting by its dotted key, and each item of a list by its position too."""
    found = leaves(settings)
    lists = {key: value for key, value in found.items() if isinstance(value, list)}
    return found | {f"{key}.{i}": item for key in lists for i, item in enumerate(lists[key])}


def installed_version(library: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(library).partition("+")[0]  # a build for CPUs is no other version
    return None


def _survey(root: Path, system_class: SystemClass) -> tuple[Params, list[str]]:
    """What takes importing torch and parsing every module, and the files that it rests on."""
    params, code, stages = read_params(root), Code(root), read_stages(root)

    def facts(*modules: str) -> Params:
        files = [f"stages/{module}.py" for module in modules]
        names = {name for package in code.packages(*files) for name in LIBRARIES.get(package, ())}
        return {"code": code.hash(*files), "libraries": sorted(names)}

    try:
        systems = resolve_all(params, system_class)
        steps = {}
        for system in systems.values():
            require_groups(stages, family := system["family"])
            for step in ("train", *system["steps"]):
                steps[f"{step} {family}"] = facts(step, f"systems/{family}")
        shared = sorted(set(re.findall(r"data/plans/(\w+)\.code", json.dumps(stages))))
        steps |= {module: facts(module) for module in (*shared, "reseed", *AFTER_TRAINING)}
    except SyntaxError as error:
        raise UserError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    ours = [path.relative_to(root).as_posix() for path in root.glob("stages/workspace/*.py")]
    idle = [file for f in params["families"] for file in code.reached(f"stages/systems/{f}.py")]
    read = [str(paths.PARAMS), str(paths.PIPELINE), *code.modules, *ours, *idle]
    return {"systems": systems, "steps": steps, "shared": shared}, read


@dataclass(frozen=True)
class Planner:
    root: Path
    params: Params
    systems: dict[str, Resolved]  # the long runs too
    steps: Params
    shared: list[str]  # the stages whose one plan serves every row

    @classmethod
    def of(cls, root: Path, system_class: SystemClass) -> "Planner":
        surveyed = remembered(root, "", content_hash, lambda: _survey(root, system_class))
        return cls(root, read_params(root), **surveyed)

    def plan(self, name: str, step: str = "train", system: Resolved | None = None) -> Plan:
        system = system or self.systems[name]
        facts, settings = self.steps[f"{step} {system['family']}"], system["settings"]
        settings = {key: settings[key] for key in system["steps"].get(step, settings)}
        return {
            "family": system["family"],
            **({"profile": system["profile"]} if step == "train" else {}),
            "settings": settings,
            "files": self._files(name, settings),
            "libraries": {library: installed_version(library) for library in facts["libraries"]},
            "code": facts["code"],
        }

    def _files(self, name: str, settings: Params) -> dict[str, str]:
        """By setting, the contents of each file that one names, and of a checkpoint's folder."""
        files, record = {}, self.root / paths.record(name, "run")
        made = json.loads(record.read_bytes()).get("plan", {}) if record.is_file() else {}
        then = named(made.get("settings", {}))
        for key, value in named(settings).items():
            here = os.path.isdir if key == CHECKPOINT else os.path.isfile
            if isinstance(value, str) and here(self.root / value):
                files[key] = remembered_hash(self.root, value)
            elif key in made.get("files", ()) and then.get(key) == value:
                files[key] = made["files"][key]  # on a clone without it: missing is not changed
        return files

    def plans_by_step(self, name: str, system: Resolved) -> dict[str, object]:
        """Under today's code and libraries, whatever has been carried over."""
        plans: dict[str, object] = {
            s: self.plan(name, s, system) for s in (*system["steps"], "train")
        }
        code = self.steps["reseed"]["code"] if system["more_seeds"] else None
        plans["reseed"] = {"seeds": system["more_seeds"], "code": code}
        return plans | {step: self.steps[step]["code"] for step in AFTER_TRAINING}

    def plans(self) -> dict[Path, object]:
        plans: dict[Path, object] = {}
        for name, system in self.systems.items():
            kept = kept_plans(self.root / paths.verified(name), self.plans_by_step(name, system))
            plans |= {paths.plan(name, step): plan for step, plan in kept.items()}
        folder = self.params["data"].get("senses", "")
        wanted = any(s["settings"].get("first_phase") for s in self.systems.values())
        here = folder and (self.root / folder).exists()
        contents = remembered_hash(self.root, folder) if here else None
        plans[paths.SENSES_PLAN] = {"wanted": wanted, "folder": folder, "contents": contents}
        for module in self.shared:
            plans[paths.PLANS / f"{module}.code"] = self.steps[module]["code"]
        return plans


def current_plans(root: Path, *arguments: str) -> Any:
    """By the workspace's own code, which may be another revision's than ours."""
    return json.loads(output(sys.executable, "-m", "stages.plan", *arguments, cwd=root))


def read_plan(name: str, step: str) -> Plan:
    if not paths.plan(name, step).is_file():
        raise UserError(f"{name} has no plan to {step}: run `dvc repro check`")
    return json.loads(paths.plan(name, step).read_bytes())


def serves(plan: Plan, step: str, other: str, made_by: Plan) -> bool:
    """Whether what another system made in a step, by the plan `made_by`, will do for `plan`."""
    return made_by in (plan, kept_plans(paths.verified(other), {step: plan})[step])


def plan_hash(text: str) -> str:
    """Of a plan's file, as DVC's lock has it."""
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
