"""The Python API. Importing it loads no torch, and bad input raises `UserError`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from .core.errors import UserError, user_errors
from .rating.model import Model, Rows
from .rating.packs import load_model
from .report.leaderboard import compare_rows, leaderboard
from .runs.results import Store
from .stats import scoring
from .stats.intervals import METRICS
from .stats.scoring import Comparison, Evaluation
from .stats.splits import scored_splits
from .workspace.release import is_workspace, outdated
from .workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from .runs.status import Status


ById: TypeAlias = "Rows | Mapping[Any, Any] | pd.Series[Any]"


def _runtime(device: str | None, precision: str | None) -> dict[str, str]:
    return {
        key: value for key, value in {"device": device, "precision": precision}.items() if value
    }


def load(
    folder: str | os.PathLike[str], *, device: str | None = None, precision: str | None = None
) -> Model:
    """A packed folder, a saved model's folder, or a Hugging Face name. No code in it is run."""
    if not isinstance(folder, str | os.PathLike):
        raise UserError(f"expected a folder or a hub name, not {folder!r:.40}")
    with user_errors():
        return load_model(folder, **_runtime(device, precision))


def evaluate(predictions: ById, gold: ById) -> Evaluation:
    """What `ambistory score` gives, from paths, mappings by id or DataFrames."""
    with user_errors():
        return scoring.evaluate(predictions, gold)


def compare(a: ById, b: ById, gold: ById) -> Comparison:
    """What `ambistory compare` gives: `b` minus `a`, in each metric."""
    with user_errors():
        return scoring.compare(a, b, gold)


class Workspace:
    """A workspace's results and models, from any folder. It runs that workspace's own code."""

    def __init__(self, path: str | os.PathLike[str] = ".") -> None:
        self.path = Path(path).expanduser().resolve()
        if not is_workspace(self.path):
            raise UserError(f"{self.path} is not a workspace (`ambistory init DIR` makes one)")
        if message := outdated(self.path):
            raise UserError(message)

    def __repr__(self) -> str:
        return f"ambistory.Workspace({str(self.path)!r})"

    def _status(self) -> "Status":
        from .runs.status import Status  # with DVC, which is slow to import

        return Status(self.path)

    def leaderboard(self) -> pd.DataFrame:
        """A line for each row, ordered by dev. A stale figure is missing, and `stale` names it.

        It needs the human ratings, which `dvc repro prepare` fetches.
        """
        with user_errors():
            splits, status = scored_splits(self.path), self._status()
            entries = {entry.name: entry for entry in leaderboard(status.current, splits)}
            rows = status.store.rows
            stale = {
                name: parts for name, row in rows.items() if (parts := status.stale_splits(row))
            }
        lines = []
        for name in entries | stale:
            line: dict[str, Any] = {"system": name, "kind": rows[name].kind}
            entry = entries.get(name)
            for split, scores in entry.scores.items() if entry else ():
                for metric, found in scores.items():
                    line |= found.columns(f"{split}_{metric}")
            line |= entry.seed_columns if entry else {}
            line["notes"] = "; ".join(entry.notes) if entry else ""
            lines.append(line | {"stale": ", ".join(stale.get(name, ()))})
        ends = ("", "_low", "_high")
        figures = [f"{split}_{m}{end}" for split in splits for m in METRICS for end in ends]
        more = dict.fromkeys(column for line in lines for column in line)
        columns = dict.fromkeys(["system", "kind", *figures, "notes", "stale"]) | more
        return pd.DataFrame(lines, columns=list(columns)).astype(dict.fromkeys(figures, float))

    def predictions(
        self, row: str, split: str = "dev", *, seed: int | None = None, allow_stale: bool = False
    ) -> pd.DataFrame:
        """A row's predictions, with the columns `id`, as text, and `prediction`.

        `seed` is one of the row's seeds. Stale predictions are refused unless `allow_stale`.
        """
        with user_errors():
            if allow_stale:
                result = Store.of(Snapshot(root=self.path)).row(row)
            else:
                result = self._status().require_current(row, split)
            if split not in result.predictions:
                raise UserError(f"{row} has no {split} predictions")
        if not (found := result.by_seed(split).get(result.seed if seed is None else seed)):
            raise UserError(f"{row} has no predictions at seed {seed}")
        return pd.DataFrame({"id": list(found), "prediction": [float(x) for x in found.values()]})

    def compare(self, a: str, b: str, split: str = "dev") -> Comparison:
        """Row `b` minus row `a`, at the seeds that they share."""
        with user_errors():
            return compare_rows(self._status(), a, b, split)

    def load(self, name: str, *, device: str | None = None, precision: str | None = None) -> Model:
        """Any row that can rate, if its models are what the workspace's settings would make."""
        with user_errors():
            from .rating.rows import RowModels

            return RowModels(self._status()).model(name, **_runtime(device, precision))
