"""Stories that a model rates when it is saved, and must rate alike when it is loaded."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.errors import UserError, warn
from ..core.manifest import Manifest
from ..core.stories import Story
from ..core.submission import rounded
from .base import System

FP32_GAP, HALF_GAP = 0.002, 0.1
SHARE_OF_SPREAD = 0.5
ONE_OUTLIER_IN = 6  # rounding can tip a row over a threshold, as in `naive`


def _rows(
    homonym: str, senses: dict[str, str], precontext: str, sentence: str, *endings: str
) -> list[Story]:
    return [
        Story(homonym, sense, example, precontext, sentence, ending)
        for ending in endings
        for sense, example in senses.items()
    ]


# Model-written, and from no corpus. Saved models hold a rating of each, so only ever add to them.
PROBES = [
    *_rows(
        "file",
        {
            "a tool with a ridged blade for smoothing": "He smoothed the hinge with a file.",
            "a folder of papers on one subject": "",
        },
        "Ines opened the workshop early. The accounts were due, and the gate still stuck.",
        "She reached for the file.",
        "Steel dust fell on the bench.",
        "Every receipt was in it.",
        "",
    ),
    *_rows(
        "mint",
        {"a herb": "Add mint to the tea.", "a place where coins are made": "The mint struck gold."},
        "",
        "They smelled the mint.",
        "It grew by the door.",
        "Hot metal stung their noses all through the tour of the presses.",
        "",
    ),
    *_rows(
        "ruler",
        {
            "a person who governs a country, such as a king or a queen": "",
            "a straight strip for measuring": "Draw the line with a ruler.",
        },
        "The class had spent all week on ancient Egypt. On Friday, each child had to build a"
        " pyramid of card, 20 cm high, and write a page about who was buried in it. Tomás was"
        " stuck, and it was nearly noon.",
        '"Which ruler should I use?" he asked.',
        "His teacher said that Khufu would be easiest.",
        "She lent him her long wooden one, since his had snapped.",
        "",
    ),
    *_rows(
        "iron",
        {"a golf club": "Use a nine iron here.", "a heated tool that presses clothes": "An iron."},
        "It rained. Nobody came!",
        "Why had Mara packed an iron?",
        "The course was closed, and her ball stayed in its bag.",
        "Her shirts did not even crease.",
        "",
    ),
]


def _rate(system: System[Any], count: int = len(PROBES)) -> list[float]:
    return rounded(system.predict(PROBES[:count]), [f"{i} of the probes" for i in range(count)])


def save_with_probes(system: System[Any], folder: Path) -> list[float] | None:
    """Save a system and load it again. Gives its ratings of the probes, if it can repeat them."""
    ratings = None
    try:
        ratings = _rate(system) if system.probed else None
    except Exception as error:  # a family may know only the corpus's stories
        warn(f"{system.name} is saved without probes, as it cannot rate a new story: {error!r}")
    system.save(folder)
    system.load(folder)
    if ratings and ratings != _rate(system):
        warn(f"{system.name} is saved without probes, as it rates otherwise once it is loaded")
        return None
    return ratings


def _usual_gap(first: Sequence[float], second: Sequence[float]) -> float:
    """The mean distance between two lists of ratings, without the largest few."""
    gaps = sorted(abs(a - b) for a, b in zip(first, second, strict=True))
    return statistics.fmean(gaps[: len(gaps) - len(gaps) // ONE_OUTLIER_IN])


def agree(saved: Sequence[float], now: Sequence[float], exactly: bool) -> bool:
    """Whether these are the same model's ratings: `exactly`, or but for 16-bit rounding.

    A model that barely learned has ratings close to one value. So they must be much closer to the
    saved ones than any constant is.
    """
    if exactly:
        return all(abs(a - b) <= FP32_GAP for a, b in zip(saved, now, strict=True))
    spread = min(_usual_gap(saved, [constant] * len(saved)) for constant in saved)
    return _usual_gap(saved, now) <= min(max(SHARE_OF_SPREAD * spread, FP32_GAP), HALF_GAP)


def check_probes(system: System[Any], manifest: Manifest) -> None:
    """Refuse a loaded system that no longer rates the probes as its manifest says."""
    if not (saved := manifest.probes):
        return
    if len(saved) > len(PROBES):
        raise UserError(f"{system.name} has {len(saved)} probes, and there are only {len(PROBES)}")
    now, provenance = _rate(system, len(saved)), system.provenance()
    precisions = {provenance.get("precision", "fp32"), manifest.precision or "fp32"}
    if agree(saved, now, exactly=precisions == {"fp32"}):
        return
    causes = [f"the code of the family {manifest.family}"]
    for library, old in manifest.libraries.items():
        if (new := provenance.get("libraries", {}).get(library, old)) != old:
            causes.append(f"{library} ({old}, now {new})")
    causes.append("a file that it reads")
    largest = max(abs(a - b) for a, b in zip(saved, now, strict=True))
    raise UserError(
        f"{system.name} no longer rates its built-in stories as it did when it was saved: they"
        f" differ by up to {largest:.3f}. What changed is {', or '.join(causes)}. Undo that, or"
        f" retrain it with `dvc repro score_dev@{system.name}`."
    )
