"""Each long run beside its paper: whether it reproduces the scores, and all that differs."""

from dataclasses import dataclass

from ..core.manifest import Manifest
from ..core.params import leaves
from ..stats.intervals import Estimate
from .leaderboard import Entry
from .published import Standing, departures, standing
from .render import as_yaml

ROUNDING = 0.005  # most published scores have two decimals
TITLES = {"dynaord": "Khan's DynaOrd", "dxa": "ZYC's DXA", "ser": "ZYC's SER", "cce": "ZYC's CCE"}

# Where our code departs from a paper or fills a gap in it. docs/papers.md gives the reasons.
ZYC_READINGS = [
    "Padding reaches no prediction: the paper pads its inputs to a fixed length.",
    "The epoch is chosen by the harmonic mean of ρ and accuracy on dev: the paper gives no rule.",
]
THAWING = "Layers thaw by optimiser steps: the paper gives no schedule."
READINGS = {
    "dynaord": [
        "The input has no sense tags, as the corpus has none, and no empty field.",
        "A long input loses precontext and then ending, and is not cut from the end.",
        "The loss weights move by epoch / (epochs − 1), not e / T, so that both ends are used.",
        "The four biases start at +1 and fall to −1: the paper gives the range and no order.",
        "Accuracy's boundary is strict, as in the official scorer. The authors' own was not.",
    ],
    "cce": ZYC_READINGS,
    "dxa": [
        "Attention takes its values from the story, not from the definition.",
        "The classifier reads the max and mean over the definition's real tokens.",
        "The first phase uses the pairs that the authors' code builds, and masks a text that is"
        " paired with itself on both sides.",
        THAWING,
        *ZYC_READINGS,
    ],
    "ser": [
        "The attention weights are multiplied by their number before the classifier.",
        "There are up to four synonyms, one for each synset in WordNet's order.",
        THAWING,
        *ZYC_READINGS,
    ],
}
ZYC_UNSTATED = ("training.batch_size", "training.patience", "thaw_every", "encoder_dropout")
UNSTATED = dict.fromkeys(("cce", "dxa", "ser"), ZYC_UNSTATED)
FEED_FORWARD = "The authors' code also adapts the feed-forward layers, which this run does not."


@dataclass(frozen=True)
class Reproduction:
    """A long run that repeats one of a paper's systems."""

    title: str  # of the paper's system
    published: dict[str, float]  # its combined score, on each split that the paper gives
    standings: dict[str, Standing | None]  # ours beside those; None without an interval
    close_calls: list[str]  # the splits where the paper's rounding could change the standing
    settings: list[str]  # that differ from the paper's, or that the paper leaves open
    readings: list[str]  # how the code differs


def _is_close_call(ours: Estimate, published: float) -> bool:
    return any(end is not None and abs(end - published) < ROUNDING for end in (ours.low, ours.high))


def _settings(manifest: Manifest) -> list[str]:
    ours = leaves(manifest.settings)
    differing = [
        f"{key}: {as_yaml(own)}, not {as_yaml(stated)}"
        for key, (own, stated) in departures(manifest).items()
    ]
    unstated = [key for key in UNSTATED.get(manifest.family, ()) if key in ours]
    return differing + [f"{key}: {as_yaml(ours[key])} (the paper gives none)" for key in unstated]


def _readings(manifest: Manifest) -> list[str]:
    targets = leaves(manifest.settings).get("lora.targets")
    lacks_adapters = manifest.family == "dynaord" and "feed_forward" not in (targets or ())
    return ([FEED_FORWARD] if lacks_adapters else []) + READINGS.get(manifest.family, [])


def reproduction_of(entry: Entry) -> Reproduction | None:
    """How a row stands with the published system that it repeats. None if it repeats none."""
    if not (entry.manifest and entry.published):
        return None
    scores = {"dev": entry.published.dev_combined, "test": entry.published.combined}
    published = {split: score for split, score in scores.items() if score is not None}
    return Reproduction(
        title=TITLES.get(entry.manifest.family, entry.manifest.family),
        published=published,
        standings={split: standing(entry.combined(split), x) for split, x in published.items()},
        close_calls=[s for s, x in published.items() if _is_close_call(entry.combined(s), x)],
        settings=_settings(entry.manifest),
        readings=_readings(entry.manifest),
    )
