"""DeBERTa-v3 and BERT layers, run on rows laid end to end with no padding.

Only this file and frozen.py rely on library internals. It reads the weights of a stock
transformers model with peft adapters, and tests/nn/test_packed.py holds it to that model's
outputs and gradients.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ..core.errors import UserError
from .frozen import FrozenLinear

BERT_LIKE = ("bert", "roberta", "xlm-roberta")
ADAPTER = "default"


def dropout(values: Tensor, rate: float) -> Tensor:
    """Dropout with 16 random bits an element, which on a CPU is far cheaper than torch's."""
    if rate == 0 or values.device.type != "cpu":
        return F.dropout(values, rate) if rate else values
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    bits = generator.random_raw(values.numel() // 4 + 1).view(np.uint16)[: values.numel()]
    kept = torch.from_numpy((bits >= round(rate * 2**16)).view(np.uint8)).view(values.shape)
    return (values * kept.to(values.dtype)).mul_(1 / (1 - rate))


def skew(by_distance: Tensor) -> Tensor:
    """A view whose [i, j] is [i, j - i + n - 1] of the input: (..., n, 2n - 1) -> (..., n, n)."""
    *leading, length, width = by_distance.shape
    strides = (*by_distance.stride()[:-2], width - 1, 1)
    offset = by_distance.storage_offset() + length - 1
    return by_distance.as_strided((*leading, length, length), strides, offset)


class AddPositions(torch.autograd.Function):
    """Adds both relative-position terms to the scores in place, with no index or gather."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, of_queries: Tensor, of_keys: Tensor) -> Tensor:
        ctx.mark_dirty(scores)
        return scores.add_(skew(of_queries)).add_(skew(of_keys).mT)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (gradient,) = gradients
        spread = gradient.new_zeros(2, *gradient.shape[:-1], 2 * gradient.shape[-1] - 1)
        skew(spread[0]).copy_(gradient)
        skew(spread[1]).copy_(gradient.mT)
        return gradient, spread[0], spread[1]


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    positions: tuple[Tensor, Tensor] | None,
    rate: float,
    padding: Tensor | None = None,
) -> Tensor:
    """Attention on (..., heads, length, width). Queries, of words and positions, come scaled."""
    scores = query @ key.mT
    if positions is not None:
        length, longest = query.shape[-2], (positions[0].shape[-2] + 1) // 2
        keys, queries = (table[:, longest - length : longest + length - 1] for table in positions)
        scores = AddPositions.apply(scores, query @ keys.mT, key @ queries.mT)
    if padding is not None:
        scores = scores.masked_fill(padding, -torch.inf)
    return dropout(scores.softmax(-1), rate) @ value


class PackedLayers(nn.Module):
    def __init__(self, model: Any, dtype: torch.dtype) -> None:
        super().__init__()
        config = model.config
        self.relative = config.model_type == "deberta-v2"
        if self.relative:
            known = getattr(config, "share_att_key", False) and model.encoder.conv is None
            known = known and config.relative_attention
            known = known and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        else:
            known = config.model_type in BERT_LIKE
        if not known:
            raise UserError(f"{config.name_or_path} is not a DeBERTa-v3, BERT or RoBERTa encoder")
        self.model, self.dtype = model, dtype
        self.heads = config.num_attention_heads
        self.scale = ((3 if self.relative else 1) * config.hidden_size / self.heads) ** -0.5
        self.frozen: dict[nn.Module, FrozenLinear] = {}
        self.merged: dict[nn.Module, FrozenLinear] = {}
        # Frozen weights are cast once; autocast would cast them again at every step.
        for module in model.encoder.layer.modules():
            if isinstance(module, nn.Linear) and not module.weight.requires_grad:
                module.to(dtype)

    def train(self, mode: bool = True) -> "PackedLayers":
        """Also forgets the merged adapters, so call `eval` after changing weights."""
        self.merged.clear()
        return super().train(mode)

    def embed(self, ids: Sequence[Sequence[int]], types: Sequence[Sequence[int]]) -> Tensor:
        device, pad = self.model.device, self.model.config.pad_token_id or 0
        tokens = pad_sequence([torch.tensor(row) for row in ids], True, pad).to(device)
        segments = pad_sequence([torch.tensor(row) for row in types], True).to(device)
        embedded = self.model.embeddings(input_ids=tokens, token_type_ids=segments)
        return torch.cat([states[: len(row)] for states, row in zip(embedded, ids, strict=True)])

    def forward(self, states: Tensor, lengths: list[int], layers: slice) -> Tensor:
        """(tokens, hidden) -> (tokens, hidden). The residual stream stays in fp32."""
        config = self.model.config
        rate = config.hidden_dropout_prob if self.training else 0.0
        distances = self._distances(max(lengths)) if self.relative else None
        for layer in self.model.encoder.layer[layers]:
            attended = self._attention(layer.attention.self, states, lengths, distances, rate)
            block = layer.attention.output
            states = block.LayerNorm(states + dropout(self._linear(block.dense, attended), rate))
            inner = self._linear(layer.intermediate.dense, states.to(self.dtype))
            inner = layer.intermediate.intermediate_act_fn(inner)
            block = layer.output
            states = block.LayerNorm(states + dropout(self._linear(block.dense, inner), rate))
        return states

    def _distances(self, longest: int) -> tuple[Tensor, Tensor]:
        """The embeddings that distances 1 - longest to longest - 1 use, and each one's index."""
        from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

        encoder = self.model.encoder
        table = encoder.get_rel_embedding()
        distance = torch.arange(1 - longest, longest, device=table.device)
        if encoder.position_buckets > 0:
            limit = encoder.max_relative_positions
            distance = make_log_bucket_position(distance, encoder.position_buckets, limit).long()
        used, index = (distance + len(table) // 2).clamp(0, len(table) - 1).unique(True, True)
        return table[used].to(self.dtype), index

    def _linear(self, layer: Any, inputs: Tensor) -> Tensor:
        if isinstance(layer, nn.Linear):
            if layer not in self.frozen:
                self.frozen[layer] = FrozenLinear(layer.weight, layer.bias)
            return self.frozen[layer](inputs)
        base, scaling = layer.base_layer, layer.scaling[ADAPTER]
        down, up = layer.lora_A[ADAPTER].weight, layer.lora_B[ADAPTER].weight
        if not self.training and not torch.is_grad_enabled():
            if layer not in self.merged:
                with torch.autocast(inputs.device.type, enabled=False):
                    merged = torch.addmm(base.weight.float(), up, down, alpha=scaling)
                self.merged[layer] = FrozenLinear(merged.to(self.dtype), base.bias)
            return self.merged[layer](inputs)
        rate = getattr(layer.lora_dropout[ADAPTER], "p", 0.0) if self.training else 0.0
        low_rank = F.linear(dropout(inputs, rate), down.to(self.dtype)) * scaling
        return self._linear(base, inputs).addmm_(low_rank, up.to(self.dtype).T)

    def _attention(
        self,
        block: Any,
        states: Tensor,
        lengths: list[int],
        distances: tuple[Tensor, Tensor] | None,
        hidden_rate: float,
    ) -> Tensor:
        def by_head(name: str, inputs: Tensor) -> Tensor:
            layer = getattr(block, f"{name}_proj" if self.relative else name)
            projected = self._linear(layer, inputs).unflatten(-1, (self.heads, -1))
            return projected * self.scale if name == "query" else projected

        positions = None
        if distances is not None:
            table, index = dropout(distances[0], hidden_rate), distances[1]
            keys = by_head("key", table).index_select(0, index.flip(0))
            queries = by_head("query", table).index_select(0, index)
            positions = keys.transpose(0, 1), queries.transpose(0, 1)
        states = states.to(self.dtype)
        split = [by_head(name, states).split(lengths) for name in ("query", "key", "value")]
        rate = self.model.config.attention_probs_dropout_prob if self.training else 0.0
        if self._pads_attention():
            query, key, value = (pad_sequence(list(rows), True).transpose(1, 2) for rows in split)
            sizes = torch.tensor(lengths, device=states.device)
            real = torch.arange(max(lengths), device=states.device) < sizes[:, None]
            attended = attend(query, key, value, positions, rate, ~real[:, None, None])
            return attended.transpose(1, 2)[real].flatten(1)
        rows = [
            attend(q.transpose(0, 1), k.transpose(0, 1), v.transpose(0, 1), positions, rate)
            for q, k, v in zip(*split, strict=True)
        ]
        return torch.cat([row.transpose(0, 1) for row in rows]).flatten(1)

    def _pads_attention(self) -> bool:
        """One row's scores fit a CPU's cache, whereas a GPU wants few large calls."""
        return bool(self.model.device.type != "cpu")
