"""Helpers for the tests of encoders and of training, on any device."""

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from stages.nn.states import Tokens

LENGTHS = [7, 1, 300, 64, 129]  # past 128, distances share log-spaced buckets


def stir(model):
    """In evaluation mode, with adapters that are not zero."""
    for name, parameter in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.02)
    return model.eval()


def random_rows(lengths=LENGTHS):
    """As our encoder takes them, and as padded ids and their mask."""
    rows = [torch.randint(5, 700, (length,)) for length in lengths]
    mask = pad_sequence([torch.ones_like(row) for row in rows], True)
    return [Tokens.of(row.tolist()) for row in rows], pad_sequence(rows, True), mask


class Killed(BaseException):
    """Like Ctrl-C, which stays free to stop the tests."""


def killed_in_epoch(system, epoch, train, dev):
    """Train until that epoch's first batch. Returns the system."""
    holder = getattr(system, "classifier", system)
    objective = holder.objective

    def dying(batch, progress, **options):
        if progress.epoch == epoch:
            raise Killed
        return objective(batch, progress, **options)

    holder.objective = dying
    with pytest.raises(Killed):
        system.fit(train, dev)
    return system
