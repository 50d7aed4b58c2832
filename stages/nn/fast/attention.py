"""Self-attention over packed rows. Its gradients are written out, to spare autograd's copies."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..packed import Packed
from .dropout import dropout_factors


def far_below(dtype: torch.dtype) -> float:
    """A score that gets no weight. It is finite, so that a slot which sees nothing is no NaN."""
    return torch.finfo(dtype).min / 4


@dataclass(frozen=True)
class Heads:
    """One batch as attention sees it, split into `count` heads: (heads · rows, slots, width).

    Scores are multiplied by `scale`, and attention's weights are dropped at the rate `dropout`.
    """

    packed: Packed
    count: int
    scale: float
    dropout: float

    def split(self, tokens: Tensor) -> Tensor:
        """Give each head its share of each token: (size, heads · width) -> a split tensor."""
        grid = self.packed.grid(tokens).unflatten(-1, (self.count, -1))
        return grid.permute(2, 0, 1, 3).contiguous().flatten(0, 1)

    def join(self, split: Tensor) -> Tensor:
        """The reverse of `split`."""
        return self.packed.tokens(self.by_row(split).permute(1, 2, 0, 3).flatten(2))

    def by_row(self, split: Tensor) -> Tensor:
        """A view of a split tensor as (heads, rows, slots, width)."""
        return split.view(self.count, -1, self.packed.slots, split.shape[-1])

    def by_head(self, split: Tensor) -> Tensor:
        """A view of a split tensor as (heads, rows · slots, width)."""
        return split.view(self.count, -1, split.shape[-1])

    def skew(self, by_distance: Tensor) -> Tensor:
        """A view of scores by distance as scores by position: (heads, rows, slots, slots).

        Its [i, j] is [i, j - i + slots - 1] of each row's (slots, 2 · slots).
        """
        rows, slots = self.by_row(by_distance), self.packed.slots
        strides = (*rows.stride()[:2], 2 * slots - 1, 1)
        return rows.as_strided((*rows.shape[:3], slots), strides, slots - 1)

    def hide_padding(self, scores: Tensor) -> None:
        """Lower the scores of empty slots in place, so that no token attends to them."""
        shortest = min(self.packed.lengths)
        hidden = ~self.packed.real[:, None, shortest:] * scores.new_full(
            (), far_below(scores.dtype)
        )
        self.by_row(scores)[..., shortest:].add_(hidden)


class Attention(torch.autograd.Function):
    """What each token gathers from its own row, in the shape of `value`.

    Query, key and value are (tokens, width), and `bias` is (heads or 1, slots, slots).
    DeBERTa's two tables, already scaled, are (heads, 2 · slots, width) by distance.
    """

    @staticmethod
    def forward(
        ctx: Any,
        heads: Heads,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        bias: Tensor | None = None,
        distant_keys: Tensor | None = None,
        distant_queries: Tensor | None = None,
    ) -> Tensor:
        """Attend within each row, and keep what `backward` needs."""
        query, key, value = map(heads.split, (query, key, value))
        started = bias is not None or distant_keys is not None
        # On a Mac, `baddbmm_` lets through any NaN in the memory that `beta=0` should ignore.
        allocate = query.new_empty if started else query.new_zeros
        scores = allocate(*query.shape[:2], heads.packed.slots)
        if distant_keys is not None and distant_queries is not None:
            # The transposed term goes first: copying it is seven times as fast as adding it.
            heads.by_row(scores).copy_(heads.skew(heads.by_head(key) @ distant_queries.mT).mT)
            heads.by_row(scores).add_(heads.skew(heads.by_head(query) @ distant_keys.mT))
        elif bias is not None:
            heads.by_row(scores).copy_(bias[:, None])
        scores.baddbmm_(query, key.mT, beta=int(started), alpha=heads.scale)
        heads.hide_padding(scores)
        weights = scores.softmax(-1)
        factors = dropout_factors(weights, heads.dropout) if heads.dropout else None
        ctx.heads = heads
        ctx.save_for_backward(query, key, value, weights, factors, distant_keys, distant_queries)
        return heads.join((weights if factors is None else weights * factors) @ value)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        """From the output's gradient to that of each argument of `forward`, in their order."""
        query, key, value, weights, factors, distant_keys, distant_queries = ctx.saved_tensors
        heads: Heads = ctx.heads
        of_output = heads.split(gradients[0])
        of_value = (weights if factors is None else weights * factors).mT @ of_output
        of_weights = of_output @ value.mT
        if factors is not None:
            of_weights.mul_(factors)
        of_scores = torch._softmax_backward_data(of_weights, weights, -1, weights.dtype)
        by_row = heads.by_row(of_scores)
        of_query, of_distant_keys = _one_side(heads, by_row, query, key, distant_keys)
        of_key, of_distant_queries = _one_side(heads, by_row.mT, key, query, distant_queries)
        of_bias = by_row.sum(1) if ctx.needs_input_grad[4] else None
        of_projections = map(heads.join, (of_query, of_key, of_value))
        return None, *of_projections, of_bias, of_distant_keys, of_distant_queries


def _one_side(
    heads: Heads, of_scores: Tensor, own: Tensor, other: Tensor, table: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """The gradients of the queries or of the keys (`own`), and of the table that they meet."""
    if table is None:
        of_own, of_table = torch.zeros_like(own), None
    else:
        by_head = heads.by_head(own)
        by_distance = own.new_zeros(*by_head.shape[:2], table.shape[1])
        heads.skew(by_distance).copy_(of_scores)
        of_own = (by_distance @ table).view_as(own)
        of_table = by_distance.mT @ by_head
    started = table is not None
    of_own.baddbmm_(of_scores.flatten(0, 1), other, beta=int(started), alpha=heads.scale)
    return of_own, of_table
