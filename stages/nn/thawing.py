"""Gradual thawing (Howard and Ruder 2018), counted in optimiser steps."""

import re
from collections import defaultdict
from collections.abc import Iterable

from torch import nn

from .loop import Progress


def encoder_from_top(encoder: nn.Module) -> list[list[nn.Parameter]]:
    """Each layer's parameters from the top one down, then the embeddings'."""
    by_depth = defaultdict(list)
    for name, parameter in encoder.named_parameters():
        layer = re.search(r"\.layer\.(\d+)\.", name)
        by_depth[int(layer[1]) if layer else -1].append(parameter)
    return [by_depth[depth] for depth in sorted(by_depth, reverse=True)]


class Thawing:
    """The first group trains from the start, and one more joins every `every` steps."""

    def __init__(self, groups: Iterable[Iterable[nn.Parameter]], every: int) -> None:
        self.groups, self.every = [list(group) for group in groups], every

    def __call__(self, progress: Progress) -> None:
        for position, group in enumerate(self.groups):
            for parameter in group:
                parameter.requires_grad_(progress.step >= position * self.every)
