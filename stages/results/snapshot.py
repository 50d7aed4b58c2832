"""The committed results of the working tree, or of a branch, commit or DVC experiment."""

import json
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ..core import paths
from ..core.errors import UserError
from ..core.params import Params
from ..core.submission import parse_predictions

CALIBRATED = "_calibrated"


@dataclass(frozen=True)
class Result:
    name: str
    run: dict[str, Any]
    predictions: dict[str, dict[str, float]]  # by split, then id


def _git(*arguments: str) -> str | None:
    done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8")
    return done.stdout if done.returncode == 0 else None


def find_commit(revision: str) -> str | None:
    """Git's own names come first, then the newest DVC experiment of that name."""
    if commit := _git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"):
        return commit.strip()
    layout = "--format=%(objectname) %(refname:lstrip=-1)"
    for line in (_git("for-each-ref", "--sort=-committerdate", layout, "refs/exps") or "").split(
        "\n"
    ):
        commit, _, name = line.partition(" ")
        if commit and name == revision:
            return commit
    return None


class Snapshot:
    def __init__(self, revision: str | None = None) -> None:
        self.label = revision or "the working tree"
        self.commit = find_commit(revision) if revision else None
        if revision and not self.commit:
            raise UserError(f"{revision!r} is not a branch, commit or DVC experiment here")

    def text(self, path: Path) -> str | None:
        if self.commit:
            return _git("show", f"{self.commit}:./{path.as_posix()}")
        return path.read_text(encoding="utf-8") if path.is_file() else None

    def json(self, path: Path) -> Any:
        return json.loads(self.text(path) or "null")

    @cached_property
    def params(self) -> Params:
        return YAML(typ="safe").load(self.text(paths.PARAMS) or "{}")

    @cached_property
    def validation(self) -> dict[str, Any]:
        return self.json(paths.VALIDATION) or {}

    @cached_property
    def results(self) -> dict[str, Result]:
        """Only systems that params.yaml names, since a removed system's files stay behind."""
        calibrated = [name + CALIBRATED for name in self.params.get("calibrated", [])]
        results = {}
        for name in [*self.params.get("systems", {}), *calibrated]:
            texts = {
                split: self.text(paths.predictions(name, split)) for split in paths.SCORED_SPLITS
            }
            if texts["dev"] and (run := self.json(paths.record(name, "run"))):
                predictions = {split: parse_predictions(t) for split, t in texts.items() if t}
                results[name] = Result(name, run, predictions)
        return results
