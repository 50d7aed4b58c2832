"""An estimate of training time from the work that a run did, so that no clock is read."""

from .rows import Record

TOKENS_PER_ROW, CONTEST_TOKENS = 95, 60
# What training reaches on two cores with native bf16: see docs/performance.md.
OPERATIONS_PER_MINUTE = 500e9 * 60
# Format 1 did not record `layer_parameters`. These are its checkpoints' widths and layers.
FORMAT_1_SHAPES = {
    "all-MiniLM-L6-v2": (384, 6),
    "all-distilroberta-v1": (768, 6),
    "all-mpnet-base-v2": (768, 12),
    "all-roberta-large-v1": (1024, 24),
    "bert-base-cased": (768, 12),
    "deberta-v3-large-zeroshot-v2.0": (1024, 24),
    "distilbert-base-cased": (768, 6),
    "nli-deberta-v3-base": (768, 12),
}


def _layer_parameters(run: Record) -> int:
    width, layers = FORMAT_1_SHAPES.get(run["checkpoint"].split("@")[0].split("/")[-1], (0, 0))
    layers = run["settings"]["encoder"].get("layers", layers)
    return int(run.get("layer_parameters", 12 * width**2 * layers))


def _rows_seen(training: Record, epochs: int, rows: int, rows_each: int) -> int:
    step = training["batch_size"] * training["accumulation"] * rows_each
    return epochs * min(rows, (training["max_steps"] or rows) * step)


def training_minutes(
    run: Record, sizes: dict[str, int], pretraining: Record | None
) -> float | None:
    """`sizes` has the rows of train and dev, the pairs and the contests. None if nothing trains.

    A weight costs a token two operations forwards, two more backwards, and two more if it trains.
    """
    if "members" in run:
        parts = [training_minutes(member, sizes, None) for member in run["members"].values()]
        return sum(filter(None, parts)) if all(parts) else None
    settings = run.get("settings", {})
    if "checkpoint" not in run or "accumulation" not in settings.get("training", ()):
        return None
    per_pass = _layer_parameters(run) * TOKENS_PER_ROW / OPERATIONS_PER_MINUTE
    if settings.get("encoder_learning_rate") == 0:  # one pass, shared by a story's two senses
        return (sizes["train"] + sizes["dev"]) * per_pass
    encoder, training = settings["encoder"], settings["training"]
    frozen = encoder.get("frozen_layers", 0) / encoder.get("layers", 1)
    each = 4 if "frozen_layers" in encoder else 6
    epochs = len(run.get("curves", ())) or training["epochs"]
    seen = _rows_seen(training, epochs, sizes["train"], 1 + ("reads_other_rows" in run))
    if pretraining:
        seen += _rows_seen(settings["pretraining"], len(pretraining["curves"]), sizes["pairs"], 1)
    passes = 2 * frozen * (sizes["train"] + sizes["dev"])
    passes += (1 - frozen) * (each * seen + 2 * epochs * sizes["dev"])
    if phase := settings.get("first_phase"):
        contests = min(phase["contests"], sizes["contests"])
        rows = _rows_seen(phase["training"], phase["training"]["epochs"], 2 * contests, 2)
        passes += rows * CONTEST_TOKENS / TOKENS_PER_ROW * (2 * frozen + each * (1 - frozen))
    return passes * per_pass
