"""A workspace's results, less those that are stale."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..workspace import paths
from ..workspace.staleness import stale_files, stale_stages
from .snapshot import Snapshot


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
