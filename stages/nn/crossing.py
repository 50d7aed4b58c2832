"""The scratch-trained cross-attention of DXA and SER, and the encoder call beneath it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .distribution import xavier_linear


def encode_rows(encoder: Any, rows: Sequence[Sequence[int]], tags: Tensor | None = None) -> Tensor:
    """Final states of rows padded to the longest: (batch, longest, hidden), in fp32.

    An id of -1 - k stands for row k of `tags`, embeddings that the vocabulary lacks.
    """
    ids = pad_sequence([torch.tensor(row) for row in rows], True).to(encoder.device)
    mask = pad_sequence([torch.ones(len(row), dtype=torch.long) for row in rows], True)
    embedded = encoder.get_input_embeddings()(ids.clamp(min=0))
    if tags is not None:
        # A product, since indexing would sum its gradients in no fixed order.
        chosen = ids[..., None] == -1 - torch.arange(len(tags), device=ids.device)
        embedded = torch.where(ids[..., None] < 0, chosen.to(tags.dtype) @ tags, embedded)
    output = encoder(inputs_embeds=embedded, attention_mask=mask.to(encoder.device))
    states: Tensor = output.last_hidden_state
    return states.float()


class AttentionWeights(nn.Module):
    """Scaled dot-product weights for one row: (queries, d), (keys, d) -> (queries, keys)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = xavier_linear(width, width)
        self.key = xavier_linear(width, width)

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        # q·(Wk + b) = (qW)·k + a constant that softmax ignores, and queries are the fewer.
        scores = (self.query(queries) @ self.key.weight) @ keys.T
        weights: Tensor = (scores * queries.shape[-1] ** -0.5).softmax(-1)
        return weights
