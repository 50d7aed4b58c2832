"""Gradual thawing (Howard and Ruder 2018), counted in optimiser steps."""

from collections.abc import Iterable
from typing import Any

from torch import nn

from .architectures import architecture_of
from .loop import Progress


def encoder_from_top(model: Any) -> list[list[nn.Parameter]]:
    """Each layer's parameters from the top one down, then the embeddings'."""
    parts = architecture_of(model)
    groups = [list(layer.parameters()) for layer in reversed(model.get_submodule(parts.layers))]
    if parts.final_norm:
        groups[0] += model.get_submodule(parts.final_norm).parameters()
    above = {id(parameter) for group in groups for parameter in group}
    return [*groups, [p for p in model.parameters() if id(p) not in above]]


class Thawing:
    """The first group trains from the start, and one more joins every `every` steps."""

    def __init__(self, groups: Iterable[Iterable[nn.Parameter]], every: int) -> None:
        self.groups, self.every = [list(group) for group in groups], every

    def __call__(self, progress: Progress) -> None:
        for position, group in enumerate(self.groups):
            for parameter in group:
                parameter.requires_grad_(progress.step >= position * self.every)
