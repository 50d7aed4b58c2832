"""Each architecture's layers on packed rows, reading the weights of a stock transformers model."""

from abc import ABC, abstractmethod
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..architectures import ARCHITECTURES, architecture_of
from ..frozen import hold_weights
from ..packed import Packed
from ..runtime import Runtime
from ..stock import token_types
from .attention import Attention, Heads, far_below
from .dropout import dropout
from .linear import Products


class PackedLayers(nn.Module, ABC):
    """Products are at the working precision. A residual stream that grows stays in fp32."""

    scale: float

    def __init__(self, model: Any, runtime: Runtime, rate: float) -> None:
        super().__init__()
        hold_weights(model, runtime)
        self.model, self.dtype, self.dropout = model, runtime.dtype, rate
        self.parts, config = architecture_of(model), model.config
        self.activation: str = getattr(config, self.parts.activation)
        self.scale = (config.hidden_size / config.num_attention_heads) ** -0.5
        self.linear = Products(model, self.dtype)
        self.register_load_state_dict_post_hook(lambda layers, _: layers.linear.passing.clear())

    def train(self, mode: bool = True) -> Self:
        if mode or self.training:
            self.linear.passing.clear()
        return super().train(mode)

    @property
    def rate(self) -> float:
        return self.dropout if self.training else 0.0

    def embed(self, words: Tensor, packed: Packed) -> Tensor:
        """(rows, longest, width) -> (tokens, width)"""
        types = token_types(self.model, packed)
        return packed.tokens(self.model.embeddings(input_ids=None, inputs_embeds=words, **types))

    def positions(self, packed: Packed) -> Any:
        """What every layer's attention needs to know of this batch's positions."""
        return None

    def projections(self, layer: nn.Module, states: Tensor) -> list[Tensor]:
        states, paths = states.to(self.dtype), (self.parts.query, self.parts.key, self.parts.value)
        return [self.linear(layer.get_submodule(path), states) for path in paths]

    @abstractmethod
    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        """A layer up to its attention's output projection."""

    @abstractmethod
    def finish(self, layer: Any, states: Tensor, attended: Tensor) -> Tensor:
        """The rest of the layer, in which no token sees another."""

    def top(self, states: Tensor) -> Tensor:
        return states

    def forward(
        self, states: Tensor, packed: Packed, part: slice, wanted: Tensor | None = None
    ) -> Tensor:
        """(tokens, width) through a part of the layers, to all tokens or to those `wanted`."""
        if torch.is_grad_enabled() and not self.training:  # an optimiser's step may follow
            self.linear.passing.clear()
        heads = Heads(packed, self.model.config.num_attention_heads, self.scale, self.rate)
        layers, positions = (
            self.model.get_submodule(self.parts.layers)[part],
            self.positions(packed),
        )
        for layer in layers:
            attended = self.attend(layer, states, heads, positions)
            if wanted is not None and layer is layers[-1]:
                states, attended = states.index_select(0, wanted), attended.index_select(0, wanted)
            states = self.finish(layer, states, attended)
        return self.top(states).float() if part.stop is None else states


class BertLayers(PackedLayers):
    """Each sum is normalised at once, so on a CPU, where casts are dear, none is made in fp32."""

    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        return Attention.apply(heads, *self.projections(layer, states), positions, None, None)

    def finish(self, layer: Any, states: Tensor, attended: Tensor) -> Tensor:
        parts, rate = self.parts, self.rate
        output, up, down, first_norm, second_norm = map(
            layer.get_submodule, (parts.attention_output, *parts.feed_forward, *parts.norms)
        )
        if states.device.type == "cpu":
            states = states.to(self.dtype)
        output_rate = 0.0 if self.model.config.model_type == "distilbert" else rate
        states = first_norm(states + dropout(self.linear(output, attended), output_rate))
        inner = self.linear(up, states, self.activation)
        return second_norm(states + dropout(self.linear(down, inner), rate))


class MpnetLayers(BertLayers):
    def positions(self, packed: Packed) -> Tensor:
        one_row = torch.empty(1, packed.slots, device=packed.device)
        return self.model.encoder.compute_position_bias(one_row)[0].to(self.dtype)


class DebertaLayers(BertLayers):
    def __init__(self, model: Any, runtime: Runtime, rate: float) -> None:
        super().__init__(model, runtime, rate)
        self.scale /= 3**0.5

    def positions(self, packed: Packed) -> tuple[Tensor, Tensor]:
        """The table of embeddings, and its row for each distance from -slots to slots."""
        from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

        encoder = self.model.encoder
        table = encoder.get_rel_embedding()
        distance = torch.arange(-packed.slots, packed.slots + 1, device=packed.device)
        if encoder.position_buckets > 0:
            limit = encoder.max_relative_positions
            distance = make_log_bucket_position(distance, encoder.position_buckets, limit).long()
        index = (distance + len(table) // 2).clamp(0, len(table) - 1)
        if torch.is_grad_enabled():  # each step projects it anew, so only the rows in use
            table, index = table[int(index[0]) : int(index[-1]) + 1], index - index[0]
        return table.to(self.dtype), index

    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        (table, index), block = positions, layer.attention.self
        kept = {} if torch.is_grad_enabled() else self.linear.passing
        if block not in kept:
            table = dropout(table, self.rate)
            kept[block] = [
                self.linear(side, table) * self.scale for side in (block.key_proj, block.query_proj)
            ]
        tables = [
            projected.index_select(0, order[1:]).unflatten(-1, (heads.count, -1)).transpose(0, 1)
            for projected, order in zip(kept[block], (index.flip(0), index), strict=True)
        ]
        return Attention.apply(heads, *self.projections(layer, states), None, *tables)


def rms_norm(norm: Any, states: Tensor) -> Tensor:
    return F.rms_norm(states, states.shape[-1:], norm.weight, norm.variance_epsilon)


class T5Layers(PackedLayers):
    def __init__(self, model: Any, runtime: Runtime, rate: float) -> None:
        super().__init__(model, runtime, rate)
        self.scale = 1.0

    def embed(self, words: Tensor, packed: Packed) -> Tensor:
        return dropout(packed.tokens(words), self.rate)

    def positions(self, packed: Packed) -> Tensor:
        first = self.model.block[0].layer[0].SelfAttention
        return first.compute_bias(packed.slots, packed.slots)[0].to(self.dtype).contiguous()

    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        normed = rms_norm(layer.layer[0].layer_norm, states)
        return Attention.apply(heads, *self.projections(layer, normed), positions, None, None)

    def finish(self, layer: Any, states: Tensor, attended: Tensor) -> Tensor:
        states = states + dropout(self.linear(layer.layer[0].SelfAttention.o, attended), self.rate)
        return self.feed_forward(layer, states)

    def feed_forward(self, layer: Any, states: Tensor) -> Tensor:
        block = layer.layer[-1].DenseReluDense
        normed = rms_norm(layer.layer[-1].layer_norm, states).to(self.dtype)
        if self.model.config.is_gated_act:
            gate = self.linear(block.wi_0, normed, self.activation)
            inner = gate * self.linear(block.wi_1, normed)
        else:
            inner = self.linear(block.wi, normed, self.activation)
        return states + dropout(self.linear(block.wo, dropout(inner, self.rate)), self.rate)

    def top(self, states: Tensor) -> Tensor:
        return dropout(rms_norm(self.model.final_layer_norm, states), self.rate)


class ModernBertLayers(PackedLayers):
    def positions(self, packed: Packed) -> dict[str, tuple[Tensor | None, ...]]:
        """By kind of layer: each token's rotation, and the window that it sees."""
        config, slots = self.model.config, torch.arange(packed.slots, device=packed.device)
        outside = (slots[:, None] - slots).abs() > config.sliding_window
        window = (outside * far_below(self.dtype)).to(self.dtype)[None]
        places = (packed.slot_of_token % packed.slots)[:, None]
        return {
            kind: (
                *self.model.rotary_emb(places.float(), places, kind),
                window if kind == "sliding_attention" else None,
            )
            for kind in set(config.layer_types)
        }

    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        from transformers.models.modernbert.modeling_modernbert import rotate_half

        cos, sin, window = positions[layer.attention_type]
        joint = self.linear(layer.attn.Wqkv, layer.attn_norm(states))
        *turning, value = joint.unflatten(-1, (3, heads.count, -1)).unbind(1)
        query, key = ((x * cos + rotate_half(x) * sin).to(self.dtype).flatten(1) for x in turning)
        return Attention.apply(heads, query, key, value.flatten(1), window, None, None)

    def finish(self, layer: Any, states: Tensor, attended: Tensor) -> Tensor:
        states = states + dropout(self.linear(layer.attn.Wo, attended), self.rate)
        inner, gate = self.linear(layer.mlp.Wi, layer.mlp_norm(states)).chunk(2, -1)
        return states + self.linear(layer.mlp.Wo, dropout(layer.mlp.act(inner) * gate, self.rate))

    def top(self, states: Tensor) -> Tensor:
        return self.model.final_norm(states)


LAYERS: dict[str, type[PackedLayers]] = {
    "deberta-v2": DebertaLayers,
    "mpnet": MpnetLayers,
    "modernbert": ModernBertLayers,
    "t5": T5Layers,
}


def packed_layers(model: Any, runtime: Runtime, rate: float) -> PackedLayers | None:
    """None for an architecture, or a variant of one, that is not written out here."""
    config = model.config
    known = config.model_type in ARCHITECTURES and not getattr(config, "is_decoder", False)
    if config.model_type == "deberta-v2":
        known = getattr(config, "share_att_key", False) and model.encoder.conv is None
        known = known and config.relative_attention
        known = known and set(config.pos_att_type or ()) == {"c2p", "p2c"}
    if not known or hasattr(model, "embeddings_project"):
        return None
    return LAYERS.get(config.model_type, BertLayers)(model, runtime, rate)
