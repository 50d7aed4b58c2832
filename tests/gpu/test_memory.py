"""Every `paper` system at full size, with each row as long as the corpus's longest."""

import gc
from dataclasses import replace

import pytest
import torch

from tests.gpu.paper import (
    DEVICE,
    ONE_OF_EACH_FAMILY,
    SIZE,
    SYSTEMS,
    paper_system,
    rows_of_length,
    train,
)

LONGEST = 154  # tokens of DynaOrd's input
STEP_ROWS = 16
STEPS = 4 if SIZE == "full" else 1
GIB = 2**30


def peak_of(work):
    """The most GiB that tensors took during the work, and that torch took from the card."""
    if DEVICE.type != "cuda":
        work()
        return None
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    work()
    return torch.cuda.max_memory_allocated() / GIB, torch.cuda.max_memory_reserved() / GIB


def shown(peak):
    return "{:5.2f} GiB ({:.2f} reserved)".format(*peak) if peak else "not measured without CUDA"


@pytest.mark.parametrize("name", SYSTEMS if SIZE == "full" else ONE_OF_EACH_FAMILY)
def test_peak_memory_of_training_and_rating(name, checkpoint, record_property):
    trains, thaws = name not in ("naive", "judge"), name.startswith(("dxa", "ser"))
    folder, dev = checkpoint(SYSTEMS[name], SIZE), rows_of_length(2 * STEP_ROWS, LONGEST)
    gc.collect()  # or the last test's model would still be on the card beside this one
    system = paper_system(name, folder, **({"training.epochs": 1} if trains else {}))
    system.artifacts = replace(system.artifacts, resume=None)
    # The classifier, the attention, each layer and the embeddings thaw a step apart.
    steps = STEPS + (system.model_config.num_hidden_layers + 2 if thaws else 0)
    rows = rows_of_length(steps * STEP_ROWS, LONGEST)

    def train_and_rate():
        train(system, rows, dev)
        assert all(1 <= rating <= 5 for rating in system.predict(dev.stories))

    peak = peak_of(train_and_rate)
    line = f"memory  {name:17} {SIZE} {system.provenance()['precision']}: {shown(peak)}"
    if peak and trains and not thaws and not system.config.training.gradient_checkpointing:
        system.config.training.gradient_checkpointing = True
        line += f"; checkpointed {shown(peak_of(lambda: system.fit(dev, dev)))}"
    record_property("figure", line)
    if name == "dynaord" and peak:
        assert peak[1] < 7, "DynaOrd no longer fits a card of 8 GB"
