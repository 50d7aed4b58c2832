"""A few stories that a model rates when it is saved, and must rate alike when it is loaded."""

import statistics
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.stories import Story
from ..core.submission import rounded
from .base import Record, System

SENSES = {
    "a tool with a ridged blade for smoothing": "He smoothed the hinge with a file.",
    "a folder of papers on one subject": "",
}
PRECONTEXT = "Ines opened the workshop early. The accounts were due, and the gate still stuck."
# Model-written, and from no corpus. Saved models hold a rating of each, so never change them.
PROBES = [
    Story("file", sense, example, PRECONTEXT, "She reached for the file.", ending)
    for ending in ("Steel dust fell on the bench.", "Every receipt was in it.", "")
    for sense, example in SENSES.items()
]
FP32_GAP, HALF_GAP = 0.002, 0.1


def _rate(system: System[Any]) -> list[float]:
    return rounded(system.predict(PROBES), [f"{i} of the probes" for i in range(len(PROBES))])


def save_with_probes(system: System[Any], folder: Path) -> list[float] | None:
    """None for a system that cannot rate a new story, or rates it otherwise once reloaded."""
    ratings = None
    with suppress(Exception):
        ratings = _rate(system) if system.probed else None
    system.save(folder)
    with suppress(Exception):
        system.load(folder)
        return ratings if ratings and ratings == _rate(system) else None
    return None


def check_probes(system: System[Any], manifest: Record) -> None:
    if not manifest.get("probes"):
        return
    gaps = [abs(now - then) for now, then in zip(_rate(system), manifest["probes"], strict=True)]
    facts = system.provenance()
    exact = {record.get("precision", "fp32") for record in (facts, manifest)} == {"fp32"}
    # Rounding can tip one row over a threshold, as in `naive`, but not most of them.
    if max(gaps) <= FP32_GAP if exact else statistics.median_low(gaps) <= HALF_GAP:
        return
    upgrades = [
        f"{library} ({then}, now {now})"
        for library, then in manifest.get("libraries", {}).items()
        if (now := facts.get("libraries", {}).get(library, then)) != then
    ]
    causes = [f"the code of the family {manifest['family']}", *upgrades, "a file that it reads"]
    raise UserError(
        f"{system.name} no longer rates its built-in stories as it did when it was saved: they"
        f" differ by up to {max(gaps):.3f}. What changed is {', or '.join(causes)}. Undo that, or"
        f" retrain it with `dvc repro score_dev@{system.name}`."
    )
