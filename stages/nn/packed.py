"""A batch of rows laid end to end, so that no linear layer sees padding."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .devices import in_one_copy, to_device
from .states import Tokens

# oneDNN compiles a kernel for each new shape, so sizes are rounded up to leave few of them.
TOKEN_STEP, SLOT_STEP = 32, 8


def rounded_up(size: int, step: int = TOKEN_STEP) -> int:
    """The least multiple of `step` that holds `size`."""
    return -(-size // step) * step


@dataclass(frozen=True)
class Pooling:
    """How to average the tokens of some parts of each row.

    `wanted` lists the tokens that any part holds, and `weights` is (rows, parts, wanted).
    """

    wanted: Tensor
    weights: Tensor

    def means(self, states: Tensor) -> Tensor:
        """The wanted tokens' states -> (rows, parts, width), in fp32."""
        with torch.autocast(states.device.type, enabled=False):
            return self.weights @ states


class Packed:
    """A batch as one line of `size` tokens: the rows' `total`, then filler that nothing reads.

    Attention sees them as a grid, with a line of `slots` for each row. `real` says which slots
    hold a token. `ids` and `types` are padded as transformers takes them: (rows, longest).
    """

    def __init__(self, rows: Sequence[Tokens], device: torch.device) -> None:
        self.rows, self.device, self.lengths = rows, device, [len(row) for row in rows]
        self.total, self.slots = sum(self.lengths), rounded_up(max(self.lengths), SLOT_STEP)
        self.size = rounded_up(self.total + 1)
        real = torch.arange(self.slots) < torch.tensor(self.lengths)[:, None]
        slot_of_token = real.flatten().nonzero()[:, 0]
        token_of_slot = torch.full((real.numel(),), self.total)
        token_of_slot[slot_of_token] = torch.arange(self.total)
        slot_of_token = F.pad(slot_of_token, (0, self.size - self.total))
        ids = pad_sequence([torch.tensor(row.ids) for row in rows], batch_first=True)
        types = pad_sequence([torch.tensor(row.types) for row in rows], batch_first=True)
        moved = in_one_copy([token_of_slot, slot_of_token, ids, types], device)
        self.token_of_slot, self.slot_of_token, self.ids, self.types = moved
        self.real = self.token_of_slot.view_as(real) < self.total

    @property
    def mask(self) -> Tensor:
        """The attention mask that transformers takes: (rows, longest)."""
        return self.real[:, : max(self.lengths)].long()

    def grid(self, tokens: Tensor) -> Tensor:
        """Unpack: (size, ...) -> (rows, slots, ...). An empty slot holds the first filler."""
        return tokens.index_select(0, self.token_of_slot).unflatten(0, (-1, self.slots))

    def tokens(self, grid: Tensor) -> Tensor:
        """Pack: (rows, slots or longest, ...) -> (size, ...), with zeros for filler."""
        if missing := self.slots - grid.shape[1]:
            grid = torch.cat([grid, grid.new_zeros(len(grid), missing, *grid.shape[2:])], 1)
        tokens = grid.flatten(0, 1).index_select(0, self.slot_of_token)
        tokens[self.total :] = 0
        return tokens

    def joined(self, rows: Sequence[Tensor]) -> Tensor:
        """Pack each row's (length, width), from the host or the device, as (size, width)."""
        if len({row.device for row in rows}) > 1:
            rows = [to_device(row, self.device) for row in rows]
        filler = rows[0].new_zeros(self.size - self.total, rows[0].shape[1])
        return to_device(torch.cat([*rows, filler]), self.device)

    def split(self, tokens: Tensor) -> Sequence[Tensor]:
        """The reverse of `joined`: a view of each row's own tokens."""
        return tokens.split([*self.lengths, self.size - self.total])[:-1]

    def pooling(self, parts: Sequence[Sequence[Sequence[int]]]) -> Pooling:
        """For each row's parts, given as the positions in that row of each part's tokens."""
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
        return Pooling(to_device(torch.tensor(wanted), self.device), to_device(by_row, self.device))
