"""The sweep's runs as tables: mean and spread over seeds, and the difference from a reference."""

import statistics
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ..core import paths
from ..core.metrics import score
from ..core.submission import parse_predictions
from .intervals import Estimate
from .leaderboard import is_sample
from .published import Published, published
from .snapshot import Snapshot
from .splits import Split

Run = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    name: str
    seeds: list[int]
    mean: dict[str, float | None]  # of the combined score, by split
    sd: dict[str, float | None]
    difference: dict[str, Estimate]  # empty for the reference
    covers_seeds: bool
    published: Published | None


@dataclass(frozen=True)
class Ablation:
    """Runs that share their system, code, data, hardware and every setting that is not swept."""

    run: Run
    common: list[str]
    reference: str
    settings: list[Setting]


def ablations(snapshot: Snapshot, splits: dict[str, Split]) -> list[Ablation]:
    tables: dict[object, dict[object, list[Run]]] = defaultdict(lambda: defaultdict(list))
    checksums = {split: snapshot.validation[split]["sha256"] for split in splits}
    for path in sorted(paths.SWEEPS.glob("*/settings.json")):
        run = snapshot.json(path)
        if checksums.items() <= run["sha256"].items():
            for name, split in splits.items():
                text = snapshot.text(path.with_name(f"{name}.jsonl")) or ""
                run[name] = split.ordered(parse_predictions(text))
            shared = (run["conditions"], run["run"].get("device"), run["run"].get("precision"))
            tables[shared][run["setting"], *run["overrides"]].append(run)
    return [_table(list(table.values()), snapshot, splits) for table in tables.values()]


def _table(groups: list[list[Run]], snapshot: Snapshot, splits: dict[str, Split]) -> Ablation:
    groups.sort(key=lambda runs: runs[0]["setting"] != snapshot.params["sweep"]["reference"])
    reference, settings = groups[0], []
    for runs in groups:
        mean: dict[str, float | None] = dict.fromkeys(splits)
        sd, difference = dict(mean), {}
        for name, split in splits.items():
            scores = [score(run[name], split.labels)["combined"] for run in runs]
            if len(defined := [value for value in scores if value is not None]) == len(runs):
                mean[name] = statistics.mean(defined)
                sd[name] = statistics.stdev(defined) if len(runs) > 1 else None
            if runs is not reference:
                sides = ({run["seed"]: run[name] for run in side} for side in (reference, runs))
                difference[name] = split.bootstrap.difference_over_seeds(*sides)
        theirs = None if is_sample(snapshot) else published(runs[0]["run"])
        seeds, covers = sorted(run["seed"] for run in runs), len(runs) + len(reference) > 2
        settings.append(Setting(runs[0]["setting"], seeds, mean, sd, difference, covers, theirs))
    first = reference[0]
    return Ablation(first["run"], first["common"], first["setting"], settings)
