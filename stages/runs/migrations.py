"""Bringing what an earlier release stored in a workspace to today's formats.

Each migration may run again, and then changes nothing. A saved model needs none: `core.manifest`
reads every format.
"""

import io
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ruamel.yaml import YAML

from ..core.files import content_hash, json_text, write_json, write_text
from ..core.params import Params, leaves
from ..core.stories import data_hash, read_labelled
from ..workspace import paths
from ..workspace.groups import read_stages, trains, writes_record
from ..workspace.pipeline import COSTLY_STAGES, LockEntry, Pipeline, dvc_hash, folder_hash
from ..workspace.settings import editing_params, read_params, read_settings
from .plans import AFTER_TRAINING
from .results import OUTSIDE_KINDS, SCORED, Part, Result, RunLock
from .run import Run
from .status import Status

PREPARED_TEST = paths.prepared("test").as_posix()
SHARED_PLAN = re.compile(rf"data/plans/({'|'.join(AFTER_TRAINING)})\.code")


def add_missing_lists(root: Path) -> list[str]:
    """Give params.yaml each list that dvc.yaml loops over and it lacks, empty. Gives their keys.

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


def migrate_own_stages(merged: Params, before: Params, release: Params) -> None:
    """Bring the groups of a user's own families, among an upgrade's `merged` stages, along.

    One that was a copy of a shipped group becomes the release's. One that trains and also writes
    run.json, as in 0.1.0, is split in two. `before` are the stages of the earlier release.
    """
    for name in [name for name in merged if name not in release and "do" in merged[name]]:
        group = merged[name]
        same = [key for key in before if key in release and before[key].get("do") == group["do"]]
        wrote_record = trains(group["do"]) and writes_record(group["do"])
        if same:
            group["do"] = (merged if same[0] in merged else release)[same[0]]["do"]
        elif wrote_record:
            group["do"] = _without_record(group["do"])
        if wrote_record:
            recording = {"foreach": group["foreach"], "do": merged["record_constant"]["do"]}
            merged.setdefault(f"record_{name.removeprefix('train_')}", recording)


def _without_record(training: Params) -> Params:
    """Its plan takes the place of the source files and parameters that it listed."""
    kept: Params = {"cmd": training["cmd"]}
    deps = [dep for dep in training.get("deps", []) if not re.match(r"stages\b|data/plans\b", dep)]
    kept["deps"] = ["data/plans/${item}/train.json", *deps]
    for kind in ("outs", "plots", "metrics"):
        if outs := [out for out in training.get(kind, []) if not writes_record({kind: [out]})]:
            kept[kind] = outs
    return kept


def _own_plan(path: str, name: str) -> str:
    """In 0.2.0, one plan to predict and one to analyse served every system, with the same bytes."""
    found = SHARED_PLAN.fullmatch(path)
    return paths.plan(name, found[1]).as_posix() if found else path


def _synonym_hashes(root: Path, synonyms_in: Callable[[Sequence[str]], object]) -> dict[str, str]:
    """From the hash that the cache had with test's homonyms in it, to the one that it has now."""
    if not read_settings(root).families.get("ser"):
        return {}
    folder, hashes = root / paths.SYNONYMS.parent, []
    for splits in (paths.SPLITS, paths.TRAINING_SPLITS):
        content = json_text(synonyms_in(splits)).encode()
        hashes.append(folder_hash({root / paths.SYNONYMS: dvc_hash(content)}, folder))
    return {hashes[0]: hashes[1]}


def _migrate_dvc_lock(pipeline: Pipeline, new_hashes: dict[str, str]) -> None:
    """Keep the entries of the costly stages whose paths have changed since 0.2.0."""
    file, yaml = pipeline.root / paths.LOCK, YAML()
    lock = yaml.load(file)
    unchanged = json.dumps(lock)
    for stage, entry in lock["stages"].items():
        if stage not in pipeline.stages or not stage.startswith(COSTLY_STAGES):
            continue
        name, today = stage.partition("@")[2], pipeline.locked(stage)
        for dep in entry["deps"]:
            if _own_plan(dep["path"], name) in today.inputs:
                dep["path"] = _own_plan(dep["path"], name)
            if dep.get("md5") in new_hashes:
                dep["md5"] = new_hashes[dep["md5"]]
        if stage.startswith("freeze_") and PREPARED_TEST not in today.inputs:
            frozen_test = paths.states(name, "test").as_posix()
            entry["deps"] = [dep for dep in entry["deps"] if dep["path"] != PREPARED_TEST]
            entry["outs"] = [out for out in entry["outs"] if out["path"] != frozen_test]
    if json.dumps(lock) != unchanged:
        yaml.dump(lock, text := io.StringIO())
        write_text(file, text.getvalue())


def _users_file(pipeline: Pipeline, path: str, sha256: str) -> str | None:
    """DVC's hash of a file that was recorded by its sha256, if it is still that file."""
    is_same = (pipeline.root / path).exists() and content_hash(pipeline.root / path) == sha256
    return pipeline.hash_of(path) if is_same else sha256


def _recorded_inputs(
    pipeline: Pipeline, result: Result, new_hashes: dict[str, str]
) -> dict[str, str | None]:
    """A long run's inputs.json."""
    inputs: dict[str, str | None] = {}
    for path, was in result.snapshot.json(paths.record(result.name, "inputs")).items():
        if path.startswith(str(paths.PLANS)) or pipeline.makers_of(path):
            inputs[_own_plan(path, result.name)] = new_hashes.get(was, was)
        else:
            inputs[path] = _users_file(pipeline, path, was)
    return inputs


def _derived_inputs(status: Status, result: Result, run: Run) -> dict[str, str | None]:
    """From the manifest, which has only the plan to train. `verify` fills the other plans in."""
    pipeline, manifest = status.pipeline, result.manifest
    assert manifest and manifest.plan
    steps = [step for step in run.steps if step != "prime" or run.settings.get("first_phase")]
    inputs: dict[str, str | None] = {
        paths.plan(run.key, step).as_posix(): None for step in (*steps, "reseed", "predict")
    }
    training = json_text(manifest.plan.as_json()).encode()
    inputs[paths.plan(run.key, "train").as_posix()] = dvc_hash(training)
    rows = data_hash(
        *(read_labelled(status.root / paths.prepared(s)) for s in paths.TRAINING_SPLITS)
    )
    same = dict.fromkeys(paths.TRAINING_SPLITS, manifest.data == rows)
    test = status.store.snapshot.params["data"]["sha256"]["test"]
    same["test"] = result.sweep is not None and result.sweep.sha256["test"] == test
    for split, is_same in same.items():
        file = paths.prepared(split)
        inputs[file.as_posix()] = pipeline.hash_of(file) if is_same else "other rows"
    return inputs | {
        path: _users_file(pipeline, path, was) for path, was in manifest.inputs.items()
    }


def _lock_from(pipeline: Pipeline, result: Result, inputs: dict[str, str | None]) -> RunLock:
    """No hash of its predictions was kept, so they are taken as they are now."""
    name, analysing = result.name, paths.plan(result.key, "analyse").as_posix()
    files: dict[Part, list[Path]] = {"dev": [result.record_file, result.predictions_file("dev")]}
    if result.snapshot.text(result.predictions_file("test")):
        files["test"] = [*files["dev"], result.predictions_file("test")]
    if result.kind == "long":
        for split in list(files):
            files[split] += [paths.seed_predictions(name, split)]
        files["analysis"] = [paths.record(name, kind) for kind in ("analysis", "pretraining")]
    parts = {}
    for part, listed in files.items():
        unread = {analysing} if part in SCORED else set()
        unread |= set() if part == "test" else {PREPARED_TEST}
        hashes = {file.as_posix(): pipeline.hash_of(file) for file in listed}
        if outputs := {path: found for path, found in hashes.items() if found}:
            read = {path: was for path, was in inputs.items() if path not in unread}
            parts[part] = LockEntry(inputs=read, outputs=dict(outputs))
    return RunLock(parts=parts)


def migrate_results(root: Path, synonyms_in: Callable[[Sequence[str]], object]) -> None:
    """Migrate dvc.lock, and give each long or sweep run its lock.json. It needs data/prepared.

    `synonyms_in` gives the synonyms' cache for some splits.
    """
    status, new_hashes = Status(root), _synonym_hashes(root, synonyms_in)
    _migrate_dvc_lock(status.pipeline, new_hashes)
    for result in status.store.results:
        run = status.plans.schedule.find(result.key)
        if result.kind not in OUTSIDE_KINDS or result.lock or not run:
            continue
        if result.kind == "long" and (old := root / paths.record(result.name, "inputs")).is_file():
            inputs = _recorded_inputs(status.pipeline, result, new_hashes)
            lock = _lock_from(status.pipeline, result, inputs)
            write_json(root / result.lock_file, lock.model_dump())
            old.unlink()
        elif result.manifest and result.manifest.plan:
            lock = _lock_from(status.pipeline, result, _derived_inputs(status, result, run))
            write_json(root / result.lock_file, lock.model_dump())
