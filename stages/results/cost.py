"""An estimate of training time from the work that a run did, so that no clock is read."""

from ..core.params import leaves
from ..workspace import paths
from .rows import Record
from .snapshot import Snapshot

TOKENS_PER_ROW, CONTEST_TOKENS = 95, 60
# What training reaches on two cores with native bf16: see docs/performance.md.
OPERATIONS_PER_MINUTE = 500e9 * 60
# Widths and layers, for a system that has not run yet, or whose record is of format 1.
SHAPES = {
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


def sizes_of(snapshot: Snapshot) -> dict[str, int]:
    """The rows of each split, the pairs and the contests. Empty before the data is validated."""
    if not (sizes := {split: found["rows"] for split, found in snapshot.validation.items()}):
        return {}
    extras = (snapshot.json(paths.SOURCES) or {}).get("extra_train", {})
    sizes["train"] += sum(file["rows"] for file in extras.values())
    sizes["pairs"] = (snapshot.json(paths.PAIR_COUNTS) or {}).get("total", 0)
    sizes["contests"] = (snapshot.json(paths.SENSE_COUNTS) or {}).get("contests", 0)
    return sizes


def _layer_parameters(run: Record) -> int:
    width, layers = SHAPES.get(run["checkpoint"].split("@")[0].split("/")[-1], (0, 0))
    layers = run["settings"]["encoder"].get("layers", layers)
    return int(run.get("layer_parameters", 12 * width**2 * layers))


def _minutes_a_pass(run: Record) -> float:
    """Of one operation for each weight and token of a row."""
    return _layer_parameters(run) * TOKENS_PER_ROW / OPERATIONS_PER_MINUTE


def predicting_minutes(run: Record, sizes: dict[str, int]) -> float:
    """For dev and test."""
    return 2 * (sizes["dev"] + sizes["test"]) * _minutes_a_pass(run)


def _rows_seen(training: Record, epochs: int, rows: int, rows_each: int) -> int:
    step = training["batch_size"] * training["accumulation"] * rows_each
    return epochs * min(rows, (training["max_steps"] or rows) * step)


def training_minutes(
    run: Record, sizes: dict[str, int], pretraining_epochs: int = 0
) -> float | None:
    """None if nothing trains.

    A weight costs a token two operations forwards, two more backwards, and two more if it trains.
    """
    if "members" in run:
        parts = [training_minutes(member, sizes) for member in run["members"].values()]
        return sum(filter(None, parts)) if all(parts) else None
    settings = run.get("settings", {})
    if "checkpoint" not in run or "accumulation" not in settings.get("training", ()):
        return None
    per_pass = _minutes_a_pass(run)
    if settings.get("encoder_learning_rate") == 0:  # one pass, shared by a story's two senses
        return (sizes["train"] + sizes["dev"]) * per_pass
    encoder, training = settings["encoder"], settings["training"]
    frozen = encoder.get("frozen_layers", 0) / encoder.get("layers", 1)
    each = 4 if "frozen_layers" in encoder else 6
    epochs = len(run.get("curves", ())) or training["epochs"]
    seen = _rows_seen(training, epochs, sizes["train"], 1 + ("reads_other_rows" in run))
    if pretraining_epochs:
        seen += _rows_seen(settings["pretraining"], pretraining_epochs, sizes["pairs"], 1)
    passes = 2 * frozen * (sizes["train"] + sizes["dev"])
    passes += (1 - frozen) * (each * seen + 2 * epochs * sizes["dev"])
    if phase := settings.get("first_phase"):
        contests = min(phase["contests"], sizes["contests"])
        rows = _rows_seen(phase["training"], phase["training"]["epochs"], 2 * contests, 2)
        passes += rows * CONTEST_TOKENS / TOKENS_PER_ROW * (2 * frozen + each * (1 - frozen))
    return passes * per_pass


def planned_minutes(
    plan: Record, last_run: Record, sizes: dict[str, int], trainings: int
) -> float | None:
    """To train a system that many times by its plan, and to predict. None if that is not known."""
    settings = plan["settings"]
    if not sizes or settings.get("endpoint"):
        return None
    if not isinstance(checkpoint := leaves(settings).get("encoder.checkpoint"), str):
        return None if "torch" in plan["libraries"] else 0
    run = {"checkpoint": checkpoint, "settings": settings}
    # What the last run showed holds for as long as the settings behind it do.
    then = last_run.get("plan", {}).get("settings", {})
    for shown, setting in (("layer_parameters", "encoder"), ("curves", "training")):
        if shown in last_run and then.get(setting) == settings.get(setting):
            run[shown] = last_run[shown]
    if not (predicting := predicting_minutes(run, sizes)):
        return None
    training = training_minutes(run, sizes, leaves(settings).get("pretraining.epochs", 0)) or 0
    return trainings * training + max(trainings, 1) * predicting
