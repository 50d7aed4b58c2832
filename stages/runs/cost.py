"""An estimate of training time from the work that a run did, so that no clock is read."""

from dataclasses import dataclass, replace
from typing import Self

from ..core.manifest import CHECKPOINT, Manifest, Plan
from ..core.params import Params, leaves
from ..workspace import paths
from ..workspace.snapshot import Snapshot
from .results import Result

TOKENS_PER_ROW, CONTEST_TOKENS = 95, 60
# What training reaches on two cores with native bf16: see docs/performance.md.
OPERATIONS_PER_MINUTE = 500e9 * 60
# Widths and layers, for a system that has not run yet, or whose record is of format 1.
SHAPES = {
    "Qwen3-8B": (4096, 36),
    "SmolLM2-1.7B-Instruct": (2048, 24),
    "SmolLM2-135M-Instruct": (576, 30),
    "all-MiniLM-L6-v2": (384, 6),
    "all-distilroberta-v1": (768, 6),
    "all-mpnet-base-v2": (768, 12),
    "all-roberta-large-v1": (1024, 24),
    "bert-base-cased": (768, 12),
    "deberta-v3-base": (768, 12),
    "deberta-v3-large": (1024, 24),
    "deberta-v3-large-zeroshot-v2.0": (1024, 24),
    "distilbert-base-cased": (768, 6),
    "flan-t5-large": (1024, 24),
    "flan-t5-small": (512, 8),
    "flan-t5-xl": (2048, 24),
    "nli-deberta-v3-base": (768, 12),
    "nli-deberta-v3-xsmall": (384, 12),
}


@dataclass(frozen=True)
class Sizes:
    """How many rows each split has, and how many crossed pairs and contests there are."""

    train: int
    dev: int
    test: int
    pairs: int
    contests: int

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self | None:
        """None before the data has been validated."""
        if not (splits := snapshot.validation):
            return None
        extras = (snapshot.json(paths.SOURCES) or {}).get("extra_train", {})
        return cls(
            train=splits["train"]["rows"] + sum(file["rows"] for file in extras.values()),
            dev=splits["dev"]["rows"],
            test=splits["test"]["rows"],
            pairs=(snapshot.json(paths.PAIR_COUNTS) or {}).get("total", 0),
            contests=(snapshot.json(paths.SENSE_COUNTS) or {}).get("contests", 0),
        )


def _rows_seen(training: Params, epochs: int, rows: int, rows_each: int) -> int:
    step = training["batch_size"] * training["accumulation"] * rows_each
    return epochs * min(rows, (training["max_steps"] or rows) * step)


def _training_rows_seen(settings: Params, epochs: int, sizes: Sizes) -> int:
    rows_each = 2 if "use_rivals" in settings else 1
    return _rows_seen(settings["training"], epochs, sizes.train, rows_each)


def epoch_share(settings: Params, sizes: Sizes) -> float:
    """The share of the training rows that one epoch sees: below 1 if `max_steps` cuts it short."""
    if "accumulation" not in settings.get("training", ()):
        return 1
    return _training_rows_seen(settings, 1, sizes) / sizes.train


@dataclass(frozen=True)
class Work:
    """What decides a run's arithmetic. Whatever is None is taken from the settings."""

    checkpoint: str
    settings: Params
    layer_parameters: int | None = None
    epochs: int | None = None
    pretraining_epochs: int = 0

    @property
    def _minutes_a_pass(self) -> float:
        """Of one operation for each weight and token of a row."""
        width, layers = SHAPES.get(self.checkpoint.split("@")[0].split("/")[-1], (0, 0))
        layers = self.settings.get("encoder", {}).get("layers", layers)
        weights = self.layer_parameters or 12 * width**2 * layers
        return weights * TOKENS_PER_ROW / OPERATIONS_PER_MINUTE

    def predicting_minutes(self, sizes: Sizes) -> float:
        """For dev and test."""
        return 2 * (sizes.dev + sizes.test) * self._minutes_a_pass

    def training_minutes(self, sizes: Sizes) -> float | None:
        """None if nothing trains.

        A weight costs a token two operations forwards, two backwards, and two more if it trains.
        """
        settings = self.settings
        if "encoder" not in settings or "accumulation" not in settings.get("training", ()):
            return None
        if settings.get("encoder_learning_rate") == 0:  # one pass, shared by a story's two senses
            return (sizes.train + sizes.dev) * self._minutes_a_pass
        encoder, training = settings["encoder"], settings["training"]
        frozen = encoder.get("frozen_layers", 0) / encoder.get("layers", 1)
        each = 4 if "frozen_layers" in encoder else 6
        epochs = self.epochs or training["epochs"]
        seen = _training_rows_seen(settings, epochs, sizes)
        if self.pretraining_epochs:
            seen += _rows_seen(settings["pretraining"], self.pretraining_epochs, sizes.pairs, 1)
        passes = 2 * frozen * (sizes.train + sizes.dev)
        passes += (1 - frozen) * (each * seen + 2 * epochs * sizes.dev)
        if phase := settings.get("first_phase"):
            contests = min(phase["contests"], sizes.contests)
            rows = _rows_seen(phase["training"], phase["training"]["epochs"], 2 * contests, 2)
            passes += rows * CONTEST_TOKENS / TOKENS_PER_ROW * (2 * frozen + each * (1 - frozen))
        return passes * self._minutes_a_pass


def spent_minutes(result: Result, sizes: Sizes) -> float | None:
    """What training a row's own model took, or its members' models. None if that is not known."""
    if result.parents:
        parts = [spent_minutes(parent, sizes) for parent in result.parents]
        return sum(filter(None, parts)) if all(parts) else None
    if not (manifest := result.manifest) or not manifest.checkpoint:
        return None
    pretraining_epochs = len(result.pretraining.curves) if result.pretraining else 0
    work = Work(
        manifest.checkpoint,
        manifest.settings,
        manifest.layer_parameters,
        len(manifest.curves),
        pretraining_epochs,
    )
    return work.training_minutes(sizes)


def planned_minutes(
    plan: Plan, last: Manifest | None, sizes: Sizes | None, trainings: int
) -> float | None:
    """To train a system that many times by its plan, and to predict. None if that is not known."""
    settings = plan.settings
    if not sizes or settings.get("endpoint"):
        return None
    if not isinstance(checkpoint := leaves(settings).get(CHECKPOINT), str):
        return None if "torch" in plan.libraries else 0
    work = Work(
        checkpoint, settings, pretraining_epochs=leaves(settings).get("pretraining.epochs", 0)
    )
    # What the last run showed holds for as long as the settings behind it do.
    if last and last.plan and last.plan.settings.get("encoder") == settings.get("encoder"):
        work = replace(work, layer_parameters=last.layer_parameters)
    if last and last.plan and last.plan.settings.get("training") == settings.get("training"):
        work = replace(work, epochs=len(last.curves))
    if not (predicting := work.predicting_minutes(sizes)):
        return None
    return trainings * (work.training_minutes(sizes) or 0) + max(trainings, 1) * predicting
