"""Dividing examples into batches."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from tqdm import tqdm

from ..core.progress import chunks
from .devices import explaining_memory
from .states import Tokens

E = TypeVar("E")
R = TypeVar("R")

INFERENCE_BATCH = 16
# Enough batches to pool for little padding, and few enough for batches to differ by epoch.
POOLED_BATCHES = 8


@dataclass(frozen=True)
class Batching:
    """How an encoder likes its rows when it is not training: so many at once, in this order."""

    size: int
    order: Callable[[Tokens], Any]


BY_LENGTH = Batching(INFERENCE_BATCH, order=lambda row: (len(row), row))


def shuffled_batches(
    examples: Sequence[E], size: int, length: Callable[[E], int] | None = None
) -> list[Sequence[E]]:
    """All the examples in random batches of `size`, drawn from torch's generator.

    Given a way to measure an example's `length`, each batch holds examples of similar lengths.
    """
    shuffled = [examples[i] for i in torch.randperm(len(examples)).tolist()]
    if length is None:
        return chunks(shuffled, size)
    pools = chunks(shuffled, size * POOLED_BATCHES)
    batches = [batch for pool in pools for batch in chunks(sorted(pool, key=length), size)]
    return [batches[i] for i in torch.randperm(len(batches)).tolist()]


def map_batches(
    function: Callable[[Sequence[E]], Iterable[R]],
    examples: Sequence[E],
    key: Callable[[E], Any],
    size: int = INFERENCE_BATCH,
) -> list[R]:
    """What `function` gives for each example, in the examples' order.

    It is called without gradients, on batches of `size` examples that are sorted by `key`.
    """
    order = sorted(range(len(examples)), key=lambda i: key(examples[i]))
    results: dict[int, R] = {}
    with torch.no_grad(), explaining_memory("prediction"):
        for batch in tqdm(chunks(order, size), unit="batch", leave=False, disable=None):
            results.update(zip(batch, function([examples[i] for i in batch]), strict=True))
    return [results[i] for i in range(len(examples))]
