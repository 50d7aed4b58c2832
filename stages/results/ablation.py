"""The sweep's runs as tables: mean and spread over seeds, and the difference from a reference."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ..core.errors import UserError, warn
from ..core.submission import parse_predictions
from ..workspace import paths
from ..workspace.sweeps import planned_runs, sweep_label
from .carried import accepted_results
from .intervals import Estimate, Pairing, Spread
from .leaderboard import is_sample
from .published import Published, published
from .snapshot import Snapshot
from .splits import Split

Run = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    name: str
    run: Run  # its first
    scores: dict[str, Spread]  # by split, for those that all of its runs have
    # The two below are empty for the reference.
    against: dict[str, Pairing]  # the reference, then this
    difference: dict[str, Estimate]
    published: Published | None
    accepted: list[str]  # what each run was made with, if it was kept although it differed


@dataclass(frozen=True)
class Ablation:
    """Runs that share their system, code, data, hardware and every setting that is not swept."""

    run: Run
    common: list[str]
    reference: str
    settings: list[Setting]
    current: bool
    waiting: list[str]  # the planned runs that would join it

    def named(self, verdict: str) -> list[str]:
        """The settings with this verdict on dev, each with the seeds that it rests on."""
        return [
            f"{setting.name} ({setting.against['dev'].scope})"
            for setting in self.settings[1:]
            if setting.difference["dev"].verdict == verdict
        ]

    @property
    def largest_difference(self) -> float | None:
        values = (setting.difference["dev"].value for setting in self.settings[1:])
        return max((abs(value) for value in values if value is not None), default=None)

    @property
    def splits(self) -> list[str]:
        return list(dict.fromkeys(split for setting in self.settings for split in setting.scores))


def ablations(snapshot: Snapshot, splits: dict[str, Split]) -> list[Ablation]:
    """Current tables first."""
    if not (files := sorted((snapshot.root / paths.SWEEPS).glob("*/settings.json"))):
        return []
    try:
        planned = {run.input_hash: run for run in planned_runs(snapshot.root)[0]}
    except UserError as error:
        warn(f"the sweep's runs count as out of date: {error}")
        planned = {}
    tables: dict[tuple[Any, ...], dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    finished: set[str] = set()
    accepted = accepted_results(snapshot)
    for path in (file.relative_to(snapshot.root) for file in files):
        run, label = snapshot.json(path), sweep_label(path.parent.name)
        run["accepted"] = [f"{label} was {accepted[label]}."] if label in accepted else []
        for name, split in splits.items():
            text = snapshot.text(path.with_name(f"{name}.jsonl"))
            if text and run["sha256"][name] == snapshot.validation[name]["sha256"]:
                run[name] = split.ordered(parse_predictions(text))
        if now := planned.get(run["input_hash"]):
            finished.add(now.name)
            run |= {"conditions": now.conditions, "common": now.common}
        if "dev" in run:
            hardware = run["run"].get("device"), run["run"].get("precision")
            tables[not now, run["conditions"], *hardware][run["setting"]].append(run)
    found = []
    for (stale, conditions, *_), runs in sorted(tables.items(), key=lambda table: table[0][0]):
        joining = (run.name for run in planned.values() if run.conditions == conditions)
        waiting = [] if stale else [name for name in joining if name not in finished]
        found.append(_table(list(runs.values()), snapshot, splits, not stale, waiting))
    return found


def _table(
    groups: list[list[Run]],
    snapshot: Snapshot,
    splits: dict[str, Split],
    current: bool,
    waiting: list[str],
) -> Ablation:
    named = snapshot.params["sweep"]["reference"]
    groups.sort(key=lambda runs: (runs[0]["setting"] != named, -len(runs)))
    reference, settings = groups[0], []

    def by_seed(runs: list[Run], split: str) -> dict[int, list[float]]:
        return {run["seed"]: run[split] for run in runs if all(split in other for other in runs)}

    for runs in groups:
        scores, against, difference = {}, {}, {}
        for name, split in splits.items():
            if own := by_seed(runs, name):
                scores[name] = split.bootstrap.spread(own)
                if runs is not reference and (other := by_seed(reference, name)):
                    against[name] = split.bootstrap.pairing(other, own)
                    difference[name] = split.bootstrap.difference_over_seeds(other, own)
        run = runs[0]
        theirs = None if is_sample(snapshot) else published(run["run"])
        kept = [note for one in runs for note in one["accepted"]]
        settings.append(Setting(run["setting"], run, scores, against, difference, theirs, kept))
    first = reference[0]
    return Ablation(first["run"], first["common"], first["setting"], settings, current, waiting)
