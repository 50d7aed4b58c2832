"""A workspace's results, less those that are stale."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError
from ..workspace import paths
from ..workspace.staleness import stale_files, stale_stages
from .rows import declared_rows, find_row
from .scoring import Comparison, compare_runs
from .snapshot import Snapshot
from .splits import Split


@dataclass(frozen=True)
class Standing:
    snapshot: Snapshot  # without what is stale
    stale: dict[str, list[str]]  # the splits that are, by row

    @classmethod
    def of(cls, root: Path) -> "Standing":
        files = stale_files(stale_stages(root))
        stale = {
            name: [split for split in result.predictions if paths.predictions(name, split) in files]
            for name, result in Snapshot(root=root).results.items()
        }
        # What the data was, and whether it was the sample, holds for the remaining rows.
        snapshot = Snapshot(root=root, without=files - {paths.VALIDATION})
        return cls(snapshot, {name: splits for name, splits in stale.items() if splits})

    def describe_stale(self, names: Collection[str], splits: Collection[str]) -> list[str]:
        return [f"{n} on {s}" for n in names for s in self.stale.get(n, ()) if s in splits]

    def compare(self, a: str, b: str, split_name: str) -> Comparison:
        """Row `b` minus row `a`, with the interval that every page and export gives them."""
        if split_name not in paths.SCORED_SPLITS:
            raise UserError(f"the split must be dev or test, not {split_name!r}")
        rows, results = declared_rows(self.snapshot.params), self.snapshot.results
        for name in (find_row(rows, a).name, find_row(rows, b).name):
            if split_name in self.stale.get(name, ()):
                raise UserError(f"{name} is stale on {split_name}: `ambistory status` says why")
            if name not in results or split_name not in results[name].predictions:
                raise UserError(f"{name} has no {split_name} predictions")
        split = Split(split_name, self.snapshot.root)
        first, second = (split.by_seed(results[name].by_seed(split_name)) for name in (a, b))
        return compare_runs(split.bootstrap, first, second)
