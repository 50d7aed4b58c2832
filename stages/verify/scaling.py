"""A run's own settings, shortened so that a few steps pass through its whole schedule."""

import copy
import math
from collections.abc import Iterator

from ..core.manifest import Manifest
from ..core.params import Params
from .stand_ins import StandIn

MOST_EPOCHS, MOST_PATIENCE = 5, 3  # which leaves an epoch to be spared by stopping
STEPS = 16  # in all, at least: enough to thaw every layer of a stand-in
THAW_EVERY = 2
FEWEST_ROWS = 48
SET_UP_ROWS = 6


def _phases(settings: Params) -> Iterator[Params]:
    """Each block of settings for the training loop."""
    for value in settings.values():
        if isinstance(value, dict):
            yield from [value] if {"epochs", "batch_size"} <= value.keys() else _phases(value)


def _steps_an_epoch(phase: Params) -> int:
    return max(2, math.ceil(STEPS / phase["epochs"]))


def shortened(settings: Params, manifest: Manifest, stand_in: StandIn | None) -> Params:
    """A run's settings for a rehearsal, on the stand-in checkpoint and in a few steps.

    They name the device and precision that made the result, whatever `auto` means here.
    """
    settings = copy.deepcopy(settings)
    hardware = {"device": manifest.device, "precision": manifest.precision}
    settings |= {key: used for key, used in hardware.items() if key in settings and used}
    if stand_in:
        encoder = settings["encoder"]
        encoder["checkpoint"] = str(stand_in.folder)
        if "layers" in encoder:  # a run that leaves out or freezes layers still does
            is_cut = encoder["layers"] < stand_in.real_layers
            encoder["layers"] = min(encoder["layers"], stand_in.layers - is_cut)
            encoder["frozen_layers"] = min(encoder["frozen_layers"], 1, encoder["layers"] - 1)
    if "thaw_every" in settings:
        settings["thaw_every"] = min(settings["thaw_every"], THAW_EVERY)
    for phase in _phases(settings):
        phase["epochs"] = min(phase["epochs"], MOST_EPOCHS)
        for key, most in (("patience", MOST_PATIENCE), ("max_steps", _steps_an_epoch(phase))):
            if phase.get(key):
                phase[key] = min(phase[key], most)
    return settings


def training_of(settings: Params) -> Params | None:
    """The last phase's block, if the family uses the training loop."""
    return next(_phases({"training": settings.get("training")}), None)


def with_training(settings: Params, **changes: object) -> Params:
    """The settings with some keys of the last phase's block changed, if there is one."""
    training = training_of(settings)
    return settings | {"training": training | changes} if training else settings


def _rows_an_example(settings: Params) -> int:
    """`causal`, which has a prompt, trains on set-ups, and other families with rivals on pairs."""
    if "use_rivals" not in settings:
        return 1
    return SET_UP_ROWS if "prompt" in settings else 2


def rows_needed(settings: Params) -> int:
    """How many rows let every phase take its steps, meet `max_steps`, and end on a short batch."""
    rows_each = _rows_an_example(settings)
    needed = [
        (_steps_an_epoch(phase) + bool(phase.get("max_steps")))
        * phase["batch_size"]
        * phase.get("accumulation", 1)
        for phase in _phases(settings)
    ]
    if examples := settings.get("examples"):  # each is from a set-up that dev does not have
        return FEWEST_ROWS + SET_UP_ROWS * examples["count"]
    return max(FEWEST_ROWS, rows_each * max(needed, default=0) - 2)
