"""The first step of T5's decoder."""

from typing import Any

import torch
from torch import Tensor

from ..packed import Packed
from ..runtime import Runtime
from .dropout import dropout
from .layers import T5Layers, rms_norm


class FirstStep(torch.nn.Module):
    """Runs a T5 `model`'s decoder on its start token alone, with dropout at `rate` in training.

    With one query a row, cross-attention's key and value weights fold into the query, so no layer
    projects the encoder's tokens. Adapters may be on anything but those two weights.
    """

    def __init__(self, model: Any, runtime: Runtime, rate: float = 0.0) -> None:
        super().__init__()
        self.layers, self.config = T5Layers(model.decoder, runtime, rate), model.config

    def forward(self, encoded: Tensor, packed: Packed) -> Tensor:
        """The state that the output embeddings read: (tokens, width) -> (rows, width)."""
        layers, config = self.layers, self.config
        linear, rate, heads = layers.linear, layers.rate, config.num_heads
        linear.begin_batch()
        tokens = packed.grid(encoded.to(layers.dtype))
        start = layers.model.embed_tokens.weight[config.decoder_start_token_id].float()
        states = dropout(start.expand(len(tokens), -1), rate)
        for layer in layers.model.block:
            own, cross = layer.layer[:2]
            # A lone token gives all of its attention to itself.
            values = linear(own.SelfAttention.v, rms_norm(own.layer_norm, states))
            states = states + dropout(linear(own.SelfAttention.o, values), rate)
            block = cross.EncDecAttention
            key = linear.matrix(block.k).plain.unflatten(0, (heads, -1))
            value = linear.matrix(block.v).plain.unflatten(0, (heads, -1))
            query = linear(block.q, rms_norm(cross.layer_norm, states)).unflatten(1, (heads, -1))
            folded = query.transpose(0, 1) @ key  # (heads, rows, width)
            scores = (tokens @ folded.permute(1, 2, 0)).float()  # (rows, slots, heads)
            weights = scores.masked_fill(~packed.real[..., None], -torch.inf).softmax(1)
            mixed = dropout(weights.to(layers.dtype), rate).mT @ tokens
            attended = (mixed.transpose(0, 1) @ value.mT).transpose(0, 1).flatten(1)
            states = layers.feed_forward(layer, states + dropout(linear(block.o, attended), rate))
        return layers.top(states) * (config.d_model**-0.5 if config.scale_decoder_outputs else 1)
