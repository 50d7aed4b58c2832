"""The committed results of the working tree, or of a branch, commit or DVC experiment."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.params import Params
from ..core.submission import Predictions, parse_predictions
from ..workspace import paths
from ..workspace.git import find_commit, try_git
from ..workspace.settings import load_yaml
from .rows import Record, Row, declared_rows

NO_SEED = -1  # of an ensemble, say. No system's seed is paired with it.


@dataclass(frozen=True)
class Result:
    row: Row
    run: Record
    predictions: dict[str, Predictions]  # by split
    more_seeds: dict[str, dict[int, Predictions]]  # by split, then seed

    @property
    def seed(self) -> int:
        return int(self.run.get("seed", self.run.get("settings", {}).get("seed", NO_SEED)))

    def by_seed(self, split: str) -> dict[int, Predictions]:
        return {self.seed: self.predictions[split], **self.more_seeds[split]}


class Snapshot:
    def __init__(
        self, revision: str | None = None, root: Path = Path(), without: Collection[Path] = ()
    ) -> None:
        """The files in `without` count as absent."""
        self.root, self.without, self.label = root, without, revision or "the working tree"
        self.commit = find_commit(root, revision) if revision else None
        if revision and not self.commit:
            raise UserError(f"{revision!r} is not a branch, commit or DVC experiment here")

    def text(self, path: Path) -> str | None:
        if path in self.without:
            return None
        if self.commit:
            return try_git(self.root, "show", f"{self.commit}:./{path.as_posix()}")
        file = self.root / path
        return file.read_text(encoding="utf-8") if file.is_file() else None

    def json(self, path: Path) -> Any:
        return json.loads(self.text(path) or "null")

    @cached_property
    def params(self) -> Params:
        return load_yaml(self.text(paths.PARAMS) or "{}")

    @cached_property
    def validation(self) -> dict[str, Any]:
        return self.json(paths.VALIDATION) or {}

    @cached_property
    def results(self) -> dict[str, Result]:
        """Each declared row that has predictions."""
        results = {}
        for name, row in declared_rows(self.params).items():
            texts = {s: self.text(paths.predictions(name, s)) for s in paths.SCORED_SPLITS}
            predictions = {split: parse_predictions(text) for split, text in texts.items() if text}
            if predictions and (run := self.json(paths.record(name, "run"))):
                seeds = {s: self.json(paths.seed_predictions(name, s)) or {} for s in predictions}
                more = {s: {int(k): p for k, p in found.items()} for s, found in seeds.items()}
                results[name] = Result(row, run, predictions, more)
        return results
