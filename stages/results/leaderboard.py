"""Every system's scores with intervals, ordered by dev."""

import math
from dataclasses import dataclass
from typing import Any

from .intervals import Estimate
from .published import Published, published
from .snapshot import Snapshot
from .splits import Split


@dataclass(frozen=True)
class Entry:
    name: str
    run: dict[str, Any]
    predictions: dict[str, list[float]]
    scores: dict[str, dict[str, Estimate]]  # by split, then metric
    published: Published | None

    @property
    def notes(self) -> list[str]:
        profile, notes = self.run["profile"], []
        if "checkpoint" in self.run:
            notes.append(f"{profile} profile" + ("" if profile == "paper" else ", reduced"))
        if self.run["family"] == "constant":
            notes.append(f"the floor: always {self.run['rating']}")
        if self.run.get("reads_other_rows"):
            notes.append("uses other rows' text")
        if "calibration" in self.run:
            notes.append("map fitted on dev, so dev is cross-validated")
        return notes


def is_sample(snapshot: Snapshot) -> bool:
    return any(snapshot.validation.get(split, {}).get("sample") for split in ("dev", "test"))


def leaderboard(snapshot: Snapshot, splits: dict[str, Split]) -> list[Entry]:
    entries = []
    for name, result in snapshot.results.items():
        found = {split: splits[split].ordered(rows) for split, rows in result.predictions.items()}
        scores = {split: splits[split].bootstrap.scores(rows) for split, rows in found.items()}
        theirs = None if is_sample(snapshot) else published(result.run)
        entries.append(Entry(name, result.run, found, scores, theirs))

    def rank(entry: Entry) -> tuple[float, str]:
        combined = entry.scores["dev"]["combined"].value
        return math.inf if combined is None else -combined, entry.name

    return sorted(entries, key=rank)
