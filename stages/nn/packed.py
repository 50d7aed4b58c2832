"""A batch of rows laid end to end, so that no linear layer sees padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .states import Tokens

# oneDNN compiles a kernel for each new shape, so sizes are rounded up to leave few of them.
TOKEN_STEP, SLOT_STEP = 32, 8


def rounded_up(size: int, step: int = TOKEN_STEP) -> int:
    return -(-size // step) * step


@dataclass(frozen=True)
class Pooling:
    """The tokens that some parts of each row name, and their (rows, parts, those) weights."""

    wanted: Tensor
    weights: Tensor

    def means(self, states: Tensor) -> Tensor:
        """The wanted tokens' states -> (rows, parts, width), in fp32."""
        with torch.autocast(states.device.type, enabled=False):
            return self.weights @ states


class Packed:
    """Its `size` tokens are the rows' own and then some filler, which nothing attends to.

    Attention sees them as a grid, with a line of `slots` for each row.
    """

    def __init__(self, rows: Sequence[Tokens], device: torch.device) -> None:
        self.rows, self.device, self.lengths = rows, device, [len(row) for row in rows]
        self.total, self.slots = sum(self.lengths), rounded_up(max(self.lengths), SLOT_STEP)
        self.size = rounded_up(self.total + 1)
        real = torch.arange(self.slots) < torch.tensor(self.lengths)[:, None]
        self.real = real.to(device)
        slot_of_token = real.flatten().nonzero()[:, 0]
        token_of_slot = torch.full((real.numel(),), self.total)
        token_of_slot[slot_of_token] = torch.arange(self.total)
        self.token_of_slot = token_of_slot.to(device)
        self.slot_of_token = F.pad(slot_of_token, (0, self.size - self.total)).to(device)

    def _table(self, field: str) -> Tensor:
        lines = [torch.tensor(getattr(row, field)) for row in self.rows]
        return pad_sequence(lines, batch_first=True).to(self.device)

    @cached_property
    def ids(self) -> Tensor:
        """(rows, longest)"""
        return self._table("ids")

    @cached_property
    def types(self) -> Tensor:
        return self._table("types")

    @property
    def mask(self) -> Tensor:
        """As transformers takes it: (rows, longest)"""
        return self.real[:, : max(self.lengths)].long()

    def grid(self, tokens: Tensor) -> Tensor:
        """(size, ...) -> (rows, slots, ...). An empty slot holds the first filler."""
        return tokens.index_select(0, self.token_of_slot).unflatten(0, (-1, self.slots))

    def tokens(self, grid: Tensor) -> Tensor:
        """(rows, slots or longest, ...) -> (size, ...), with zeros for filler."""
        if missing := self.slots - grid.shape[1]:
            grid = torch.cat([grid, grid.new_zeros(len(grid), missing, *grid.shape[2:])], 1)
        tokens = grid.flatten(0, 1).index_select(0, self.slot_of_token)
        tokens[self.total :] = 0
        return tokens

    def joined(self, rows: Sequence[Tensor]) -> Tensor:
        """Each row's (length, width) -> (size, width)"""
        filler = rows[0].new_zeros(self.size - self.total, rows[0].shape[1], device=self.device)
        return torch.cat([*(row.to(self.device) for row in rows), filler])

    def split(self, tokens: Tensor) -> Sequence[Tensor]:
        return tokens.split([*self.lengths, self.size - self.total])[:-1]

    def pooling(self, parts: Sequence[Sequence[Sequence[int]]]) -> Pooling:
        start, spans = 0, []
        for length, of_row in zip(self.lengths, parts, strict=True):
            spans += [[start + position for position in part] for part in of_row]
            start += length
        wanted = sorted({token for span in spans for token in span})
        column = {token: i for i, token in enumerate(wanted)}
        wanted += [self.total] * (rounded_up(len(wanted)) - len(wanted))
        weights = torch.zeros(len(spans), len(wanted))
        for line, span in zip(weights, spans, strict=True):
            line[[column[token] for token in span]] = 1 / len(span)
        by_row = weights.unflatten(0, (len(parts), -1))
        return Pooling(torch.tensor(wanted, device=self.device), by_row.to(self.device))
