"""The scratch-trained cross-attention of DXA and SER."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .distribution import xavier_linear


class AttentionWeights(nn.Module):
    """Scaled dot-product weights: each row's (queries, d) and (keys, d) -> (queries, keys)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = xavier_linear(width, width)
        self.key = xavier_linear(width, width)

    def forward(self, queries: Sequence[Tensor], keys: Sequence[Tensor]) -> list[Tensor]:
        """For each row, how much each of its queries attends to each of its keys."""
        # q·(Wk + b) = (qW)·k + a constant that softmax ignores, and queries are the fewer.
        folded = self.query(torch.cat(list(queries))) @ self.key.weight
        rows = (folded * folded.shape[-1] ** -0.5).split([len(row) for row in queries])
        return [(row @ own.T).softmax(-1) for row, own in zip(rows, keys, strict=True)]
