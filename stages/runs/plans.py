"""Plans: all that makes each result, equal on every machine. Stages depend on these."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import Field

from ..core.errors import UserError
from ..core.files import content_hash, digest, json_text
from ..core.manifest import Plan
from ..core.params import Params, Strict
from ..inputs.wordnet import STANDARD_DIGESTS, installed_wordnet, wordnet_digest
from ..workspace import paths
from ..workspace.code import Code
from ..workspace.groups import read_stages, require_groups
from ..workspace.memo import remembered, remembered_hash
from ..workspace.settings import Data, read_params, read_settings
from .evidence import kept_plans
from .rows import check_rows
from .run import Run, SystemClass, resolve_all
from .sweeps import SweepResolver

# The numerical libraries that importing each package brings to bear.
LIBRARIES = {
    **{name: [name] for name in ("numpy", "scipy", "torch", "peft", "xgboost", "lightgbm")},
    "transformers": ["transformers", "tokenizers"],
    "sentence_transformers": ["sentence-transformers", "transformers", "tokenizers"],
    "sklearn": ["scikit-learn"],
}
AFTER_TRAINING = ("predict", "analyse")  # steps whose plan is only a hash of their code
WORDNET = "WordNet"  # its key among a plan's files

PlansByStep = dict[str, object]  # as JSON, in the order that the steps run


class Schedule(Strict):
    """Every run that params.yaml asks for: its systems, its long runs and its sweep."""

    runs: list[Run] = Field(default_factory=list)
    left_out: list[str] = Field(default_factory=list)  # why, for each run that the sweep skips
    sweep_error: str = ""  # a sweep that cannot be applied holds up nothing else

    def find(self, key: str) -> Run | None:
        """The run whose plans have this key."""
        return next((run for run in self.runs if run.key == key), None)


class StepCode(Strict):
    """The code that one step runs."""

    hash: str
    libraries: list[str]
    reads_wordnet: bool


class Survey(Strict):
    """What takes importing torch and parsing every module to find, and so is remembered."""

    schedule: Schedule
    code: dict[str, StepCode]  # by step, or for a step of a family, by "STEP FAMILY"
    shared: list[str]  # the stages whose one plan serves every row


def named(value: Any, key: str = "") -> Params:
    """Every value within some settings, by its dotted key. A list's items go by their position."""
    if not isinstance(value, dict | list):
        return {key: value}
    found: Params = {}
    for inner, item in value.items() if isinstance(value, dict) else enumerate(value):
        found |= named(item, f"{key}.{inner}" if key else str(inner))
    return found


def installed_version(library: str) -> str | None:
    """A library's version without its build's suffix, or None if it is not installed."""
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(library).partition("+")[0]  # a build for CPUs is no other version
    return None


def _schedule(params: Params, system_class: SystemClass) -> Schedule:
    runs = list(resolve_all(params, system_class).values())
    sweep = SweepResolver(params, system_class)
    try:
        return Schedule(runs=runs + sweep.runs(), left_out=sweep.left_out)
    except UserError as error:
        return Schedule(runs=runs, sweep_error=str(error))


def _survey(root: Path, system_class: SystemClass) -> tuple[Params, list[str]]:
    """The survey as JSON, and the files that it rests on."""
    params, code, stages = read_params(root), Code(root), read_stages(root)

    def code_of(*modules: str) -> StepCode:
        files = list(map(code.file_of, modules))
        names = {name for package in code.packages(*files) for name in LIBRARIES.get(package, ())}
        return StepCode(
            hash=code.hash(*files),
            libraries=sorted(names),
            reads_wordnet="stages/inputs/wordnet.py" in code.reached(*files),
        )

    try:
        schedule, steps = _schedule(params, system_class), {}
        for run in schedule.runs:
            require_groups(stages, run.family)
            for step in ("train", *run.steps):
                steps[f"{step} {run.family}"] = code_of(step, f"systems/{run.family}")
        shared = sorted(set(re.findall(r"data/plans/(\w+)\.code", json.dumps(stages))))
        steps |= {module: code_of(module) for module in (*shared, "reseed", *AFTER_TRAINING)}
        code.reached(*(code.file_of(f"systems/{family}") for family in params["families"]))
    except SyntaxError as error:
        raise UserError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    planning = [*root.glob("stages/workspace/*.py"), *root.glob("stages/runs/*.py")]
    read = [str(paths.PARAMS), str(paths.PIPELINE), *code.modules]
    read += [file.relative_to(root).as_posix() for file in planning]
    return Survey(schedule=schedule, code=steps, shared=shared).model_dump(), read


class Planner:
    """Makes the plans of a workspace's runs, from its settings, files, libraries and code."""

    def __init__(self, root: Path, system_class: SystemClass) -> None:
        surveyed = remembered(root, "survey", content_hash, lambda: _survey(root, system_class))
        self.root, self.survey = root, Survey.model_validate(surveyed)
        self.schedule, self.settings = self.survey.schedule, read_settings(root)

    @cached_property
    def _own_wordnet(self) -> str | None:
        """The hash of this machine's WordNet, unless it is a standard one, as on any other."""
        copy = installed_wordnet()
        found = remembered_hash(self.root, str(copy), wordnet_digest) if copy else None
        return None if found in STANDARD_DIGESTS else found

    def _is_users_input(self, value: object) -> bool:
        """Whether a setting names a file or a folder of files, other than the pipeline's own."""
        if not isinstance(value, str) or not os.path.lexists(self.root / value):
            return False
        if not (self.root / value).is_dir():
            return (self.root / value).is_file()
        folder = (self.root / value).resolve()
        written = [(self.root / own).resolve() for own in (paths.PLANS, paths.REPORTS)]
        return not any(own.is_relative_to(folder) for own in written) and any(folder.iterdir())

    def _files(self, run: Run, settings: Params) -> dict[str, str]:
        """By setting, the hash of each file or folder that one names."""
        record = paths.sweep_record(run.name) if run.sweep else paths.record(run.name, "run")
        made = _recorded_plan(self.root / record)
        then, files = named(made.settings) if made else {}, {}
        for key, value in named(settings).items():
            if self._is_users_input(value):
                files[key] = remembered_hash(self.root, value)
            elif made and key in made.files and then.get(key) == value:
                files[key] = made.files[key]  # on a clone without it: missing is not changed
        return files

    def plan(self, run: Run, step: str = "train") -> Plan:
        """A run's plan to train, or for a step before that, under today's code and libraries."""
        code = self.survey.code[f"{step} {run.family}"]
        settings = {key: run.settings[key] for key in run.steps.get(step, run.settings)}
        files = self._files(run, settings)
        if code.reads_wordnet and self._own_wordnet:
            files[WORDNET] = self._own_wordnet
        return Plan(
            family=run.family,
            profile=run.profile if step == "train" else None,
            settings=settings,
            files=files,
            libraries={library: installed_version(library) for library in code.libraries},
            code=code.hash,
        )

    def _data_plan(self, data: Data) -> object:
        named_files = [path for path in (*data.extra_train, data.senses) if path]
        return {
            "sha256": [data.sha256.train, data.sha256.dev],
            "files": {path: self._hash_if_here(path) for path in named_files},
        }

    def _hash_if_here(self, path: str) -> str | None:
        return remembered_hash(self.root, path) if path and (self.root / path).exists() else None

    def plans_by_step(self, run: Run) -> PlansByStep:
        """All of a run's plans under today's code and libraries, whatever has been carried over."""
        plans: PlansByStep = {
            step: self.plan(run, step).as_json() for step in (*run.steps, "train")
        }
        reseeding = self.survey.code["reseed"].hash if run.more_seeds else None
        plans["reseed"] = {"seeds": run.more_seeds, "code": reseeding}
        plans |= {step: self.survey.code[step].hash for step in AFTER_TRAINING}
        if run.own_data:
            plans["data"] = self._data_plan(run.own_data)
        return plans

    def _shared_plans(self) -> dict[Path, object]:
        """Those of the data stages, and of the stages that serve every row alike."""
        folder = self.settings.data.senses
        primed = any(run.settings.get("first_phase") for run in self.schedule.runs)
        senses = {"wanted": primed, "folder": folder, "contents": self._hash_if_here(folder)}
        if primed and not folder and self._own_wordnet:
            senses[WORDNET] = self._own_wordnet
        plans: dict[Path, object] = {
            paths.SENSES_PLAN: senses,
            paths.WORDNET_PLAN: self._own_wordnet if self.settings.families.get("ser") else None,
        }
        for module in self.survey.shared:
            plans[paths.PLANS / f"{module}.code"] = self.survey.code[module].hash
        return plans

    def texts(self) -> dict[str, str]:
        """Each file of data/plans by its path. A step that was carried over keeps its old plan."""
        rows, plans = check_rows(self.settings, self.root), self._shared_plans()
        for run in self.schedule.runs:
            kept = kept_plans(self.root, run.name, run.kind, self.plans_by_step(run))
            plans |= {paths.plan(run.key, step): plan for step, plan in kept.items()}
        for name, ensemble in self.settings.combined.items():
            combining = {"members": rows[name].parents, "weights": ensemble.weights}
            plans[paths.plan(name, "combine")] = combining
        # The report also says which long and sweep runs are stale, and any plan can decide that.
        shown = [list(plans.values()), list(rows.values()), self.settings.sweep.model_dump()]
        plans |= {paths.REPORT_PLAN: digest(shown), paths.SCHEDULE: self.schedule.model_dump()}
        return {path.as_posix(): json_text(plan) for path, plan in plans.items()}


def _recorded_plan(record: Path) -> Plan | None:
    """The plan in a run's record. Saying that a record is damaged is left to `status`."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(record.read_bytes())
        return Plan.model_validate(stored["plan"] if "plan" in stored else stored["run"]["plan"])
    return None


class Plans:
    """Reads the plans that a workspace's own code has made, given their texts by path."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self.texts = texts
        self.schedule = Schedule.model_validate_json(texts.get(paths.SCHEDULE.as_posix(), "{}"))

    def by_step(self, key: str) -> PlansByStep:
        """All of one run's plans. There are none for a run that is not asked for."""
        folder = f"{(paths.PLANS / key).as_posix()}/"
        own = {path: text for path, text in self.texts.items() if path.startswith(folder)}
        return {Path(path).stem: json.loads(text) for path, text in own.items()}

    def training(self, key: str) -> Plan:
        """A run's plan to train."""
        return Plan.model_validate_json(self.texts[paths.plan(key, "train").as_posix()])

    def more_seeds(self, key: str) -> list[int]:
        """The further seeds that a run is to be trained at."""
        return json.loads(self.texts[paths.plan(key, "reseed").as_posix()])["seeds"]
