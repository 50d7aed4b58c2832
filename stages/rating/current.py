"""A workspace's rows as models, refused unless they are what its settings and data would make."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from ..artifacts import artifacts_of
from ..core.errors import UserError, first_few
from ..core.params import leaves, parse
from ..core.stories import data_hash, read_labelled
from ..results.rows import (
    USING_A_LONG_RUN,
    Row,
    calibrated_record,
    declared_rows,
    ensemble_record,
    find_row,
    stated_weights,
)
from ..results.snapshot import Snapshot
from ..systems.base import Record, System
from ..systems.manifest import MANIFEST, read_manifest
from ..workspace import paths
from ..workspace.groups import Training
from ..workspace.memo import remembered_hash
from ..workspace.plans import CHECKPOINT, Plan, current_plans, named
from ..workspace.settings import read_settings
from .families import store_of
from .model import Model, Part

# A model may be used on other hardware than it was trained on.
RUNTIME = ("device", "precision")


class Current:
    def __init__(self, root: Path) -> None:
        self.root, self.files, self.store = root, Snapshot(root=root), store_of(root)
        self.settings, self.rows = read_settings(root), declared_rows(self.files.params)

    @cached_property
    def _plans(self) -> dict[str, str]:
        return current_plans(self.root)

    def plan(self, name: str) -> Plan:
        return json.loads(self._plans[paths.plan(name, "train").as_posix()])

    def model(self, name: str, **runtime: str) -> Model:
        def open_system(folder: Path) -> System[Any]:
            plan = self.plan(folder.name)
            asked = {key: value for key, value in plan["settings"].items() if key in RUNTIME}
            inputs = artifacts_of(self.root, folder.name, plan)
            return self.store.load_system(folder, inputs, **asked | runtime)

        return Model(self.part(name), open_system)

    def part(self, name: str) -> Part:
        row = find_row(self.rows, name)
        if row.kind == "imported":
            raise UserError(f"{name} is imported predictions: it has no model to rate with")
        if row.kind == "long":
            raise UserError(f"{name} {USING_A_LONG_RUN}")
        if row.kind == "trained":
            return self._trained(name)
        _ = self._plans  # which refuses rows that cannot be made, such as a cycle
        return self._derived(row, [self.part(parent) for parent in row.parents])

    def _trained(self, name: str) -> Part:
        folder, mend = self.root / paths.model(name), f"`dvc repro score_dev@{name}`"
        if not (folder / MANIFEST).is_file():
            raise UserError(
                f"{name} has no trained model in {paths.model(name)}. Train it with {mend}, or"
                " fetch it with `dvc pull` if you share a remote."
            )
        manifest = read_manifest(folder)
        if differences := list(self._differences(manifest, self.plan(name))):
            raise UserError(
                f"the model in {paths.model(name)} is stale: {first_few(differences, '; ')}."
                f" Run {mend}, which takes the right one from DVC's cache if it is there."
            )
        return Part(manifest, folder)

    def _derived(self, row: Row, parents: list[Part]) -> Part:
        run = self.files.json(paths.record(row.name, "run")) or {}
        members = {parent.name: parent.record for parent in parents}
        if row.kind == "calibrated":
            expected = calibrated_record(parents[0].record, run.get("calibration", {}))
            what, stage = "map", f"calibrate_dev@{row.parents[0]}"
        elif (weights := self.settings.combined[row.name].weights) == "fit":
            fitted = [run.get("weights", {}).get(member) for member in members]
            expected = ensemble_record(row.name, members, fitted, fitted=True)
            what, stage = "weights", f"combine_dev@{row.name}"
        else:
            stated = stated_weights(weights, row.parents)
            return Part(ensemble_record(row.name, members, stated, fitted=False), None, parents)
        if run != expected:
            raise UserError(
                f"{row.name} has no {what} fitted to {', '.join(members)} as trained now:"
                f" run `dvc repro {stage}`"
            )
        return Part(run, None, parents)

    def _differences(self, manifest: Record, plan: Plan) -> Iterator[str]:
        """Not code or libraries, which the model's probes judge when it is loaded."""
        name, family, made = manifest["name"], manifest["family"], manifest.get("plan", {})
        if family != plan["family"]:
            yield f"its family is {family}, not {plan['family']}"
            return
        config = self.store.system_class(family).Config
        stored = parse(config, (made or manifest)["settings"], name, MANIFEST, from_json=True)
        then, now = leaves(stored.model_dump(mode="json")), leaves(plan["settings"])
        # Format 1 keeps only the commit that a checkpoint's name stood for.
        if not made and CHECKPOINT in now and not re.search("@[0-9a-f]{40}$", now[CHECKPOINT]):
            then[CHECKPOINT], now[CHECKPOINT] = (x[CHECKPOINT].split("@")[0] for x in (then, now))
        for key in now | then:
            if key not in RUNTIME and then.get(key) != now.get(key):
                yield f"it has {key} = {then.get(key)}, and params.yaml has {now.get(key)}"
        if made:
            paths_then, paths_now = named(made["settings"]), named(plan["settings"])
            for key, checksum in plan["files"].items():
                if made["files"].get(key) != checksum and paths_then.get(key) == paths_now[key]:
                    yield f"the contents of {paths_now[key]} have changed"
        inputs = Training(self.root, name, family).own_inputs()
        for path, checksum in manifest.get("inputs", {}).items():
            if inputs.get(path, checksum) != checksum:
                yield f"{path} has changed"
        published = (self.files.json(paths.record(name, "run")) or {}).get("plan")
        if published and made.get("code") not in (plan["code"], published["code"]):
            yield "other code made it than made its results in reports/"
        yield from self._data_differences(manifest)

    def _data_differences(self, manifest: Record) -> Iterator[str]:
        """git leaves data/prepared as another branch had it, so that is checked too."""
        data, prepared = (
            self.settings.data,
            [self.root / paths.prepared(s) for s in ("train", "dev")],
        )
        if sources := self.files.json(paths.SOURCES):
            for split in ("train", "dev"):
                if sources["sha256"][split] != getattr(data.sha256, split):
                    yield f"data.sha256.{split} has changed"
            if list(used := sources["extra_train"]) != data.extra_train:
                yield f"it has data.extra_train = {list(used)}, not {data.extra_train}"
            for path in filter(lambda path: (self.root / path).is_file(), used):
                if remembered_hash(self.root, path) != used[path]["sha256"]:
                    yield f"{path} has changed"
        if all(map(Path.is_file, prepared)) and manifest["data"] != data_hash(
            *map(read_labelled, prepared)
        ):
            yield "it was trained on other rows than data/prepared holds"
