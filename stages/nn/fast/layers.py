"""Each architecture's layers on packed rows, reading the weights of a stock transformers model."""

from abc import ABC, abstractmethod
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from ..architectures import ARCHITECTURES, architecture_of
from ..devices import to_device
from ..frozen import hold_weights
from ..packed import Packed
from ..runtime import Runtime
from ..stock import token_types
from .attention import Attention, Heads, far_below
from .dropout import dropout
from .fused import HIDDEN, FusedHeads, FusedProducts, fuses
from .linear import Products


class PackedLayers(nn.Module, ABC):
    """Runs a transformers `model`'s layers on packed rows, with dropout at `rate` in training.

    Products are at the working precision. A residual stream that grows stays in fp32.
    """

    scale: float
    checkpointing = False

    def __init__(self, model: Any, runtime: Runtime, rate: float) -> None:
        super().__init__()
        hold_weights(model, runtime)
        self.model, self.dtype, self.dropout = model, runtime.dtype, rate
        self.parts, config = architecture_of(model), model.config
        self.activation: str = getattr(config, self.parts.activation)
        self.scale = (config.hidden_size / config.num_attention_heads) ** -0.5
        self.fused = fuses(runtime.device)
        self.linear: Any = Products(model, self.dtype)
        if self.fused:
            groups = map(self.projectors, model.get_submodule(self.parts.layers))
            self.linear = FusedProducts(model, self.dtype, groups)
        self.register_load_state_dict_post_hook(lambda layers, _: layers.linear.passing.clear())

    def train(self, mode: bool = True) -> Self:
        """As for any module. It also forgets what was made from weights that training changes."""
        if mode or self.training:
            self.linear.passing.clear()
        return super().train(mode)

    def set_checkpointing(self, enabled: bool) -> None:
        """Whether training keeps only each layer's input, and runs it again for its gradients."""
        self.checkpointing = enabled

    @property
    def rate(self) -> float:
        """The dropout that applies now."""
        return self.dropout if self.training else 0.0

    def embed(self, words: Tensor, packed: Packed) -> Tensor:
        """The first layer's input from word vectors: (rows, longest, width) -> (tokens, width)."""
        types = token_types(self.model, packed)
        return packed.tokens(self.model.embeddings(input_ids=None, inputs_embeds=words, **types))

    def positions(self, packed: Packed) -> Any:
        """What every layer's attention needs to know of this batch's positions."""
        return None

    def projectors(self, layer: nn.Module) -> tuple[nn.Module, ...]:
        """A layer's linear modules for query, key and value. ModernBERT has one for all three."""
        paths = dict.fromkeys((self.parts.query, self.parts.key, self.parts.value))
        return tuple(map(layer.get_submodule, paths))

    def projections(self, layer: nn.Module, states: Tensor) -> list[Tensor]:
        """The query, key and value of each token."""
        states = states.to(self.dtype)
        return [self.linear(projector, states) for projector in self.projectors(layer)]

    def attention(
        self, layer: nn.Module, states: Tensor, heads: Heads, bias: Tensor | None
    ) -> Tensor:
        """Project the states and attend, adding any `bias` to the scores of every row."""
        if isinstance(heads, FusedHeads):
            return heads.attend(self.linear.together(self.projectors(layer), states), bias)
        return Attention.apply(heads, *self.projections(layer, states), bias, None, None)

    @abstractmethod
    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        """A layer up to its attention's output projection."""

    @abstractmethod
    def finish(self, layer: Any, states: Tensor, attended: Tensor) -> Tensor:
        """The rest of the layer, in which no token sees another."""

    def top(self, states: Tensor) -> Tensor:
        """Whatever follows the last layer."""
        return states

    def _layer(
        self, layer: Any, states: Tensor, heads: Heads, positions: Any, wanted: Tensor | None
    ) -> Tensor:
        attended = self.attend(layer, states, heads, positions)
        if wanted is not None:
            states, attended = states.index_select(0, wanted), attended.index_select(0, wanted)
        return self.finish(layer, states, attended)

    def forward(
        self, states: Tensor, packed: Packed, part: slice, wanted: Tensor | None = None
    ) -> Tensor:
        """Run (tokens, width) through a `part` of the layers. Keep all tokens, or the `wanted`."""
        if torch.is_grad_enabled() and not self.training:  # an optimiser's step may follow
            self.linear.passing.clear()
        self.linear.begin_batch()
        kind = FusedHeads if self.fused else Heads
        heads = kind(packed, self.model.config.num_attention_heads, self.scale, self.rate)
        layers = list(self.model.get_submodule(self.parts.layers))[part]
        positions = self.positions(packed)
        for layer in layers:
            inputs = (layer, states, heads, positions, wanted if layer is layers[-1] else None)
            if self.checkpointing and torch.is_grad_enabled():
                states = checkpoint(self._layer, *inputs, use_reentrant=False)
            else:
                states = self._layer(*inputs)
        return self.top(states).float() if part.stop is None else states


class BertLayers(PackedLayers):
    """BERT, RoBERTa, ELECTRA and DistilBERT.

    Each sum is normalised at once, so on a CPU, where casts are dear, none is made in fp32.
    """

    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        """Attend on the states as they are, since the layer below normalised them."""
        return self.attention(layer, states, heads, positions)

    def finish(self, layer: Any, states: Tensor, attended: Tensor) -> Tensor:
        """Attention's output projection, then the feed-forward, each added and then normalised."""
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
    """MPNet: BERT with one learned bias by distance, which every layer adds to its scores."""

    def positions(self, packed: Packed) -> Tensor:
        """The bias for each pair of slots: (heads, slots, slots)."""
        one_row = torch.empty(1, packed.slots, device=packed.device)
        return self.model.encoder.compute_position_bias(one_row)[0].to(self.dtype)


class DebertaLayers(BertLayers):
    """DeBERTa-v3: BERT whose queries and keys also meet an embedding of their distance."""

    def __init__(self, model: Any, runtime: Runtime, rate: float) -> None:
        super().__init__(model, runtime, rate)
        self.scale /= 3**0.5
        self.by_slots: dict[int, tuple[Tensor, slice]] = {}

    def _table_rows(self, packed: Packed, length: int) -> tuple[Tensor, slice]:
        """The row for each distance in a table of this length, and the stretch that they span."""
        from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

        if packed.slots not in self.by_slots:
            encoder = self.model.encoder
            distance = torch.arange(-packed.slots, packed.slots + 1)
            if (buckets := encoder.position_buckets) > 0:
                limit = encoder.max_relative_positions
                distance = make_log_bucket_position(distance, buckets, limit).long()
            index = (distance + length // 2).clamp(0, length - 1)
            in_use = slice(int(index[0]), int(index[-1]) + 1)
            self.by_slots[packed.slots] = to_device(index, packed.device), in_use
        return self.by_slots[packed.slots]

    def positions(self, packed: Packed) -> tuple[Tensor, Tensor]:
        """The table of embeddings, and its row for each distance from -slots to slots."""
        table = self.model.encoder.get_rel_embedding()
        index, in_use = self._table_rows(packed, len(table))
        if self.fused or torch.is_grad_enabled():  # each batch projects it anew
            table, index = table[in_use], index - in_use.start
        return table.to(self.dtype), index

    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        """Attend by content and by distance, which the layer's own key and query project."""
        (table, index), block = positions, layer.attention.self
        if isinstance(heads, FusedHeads):
            # The table has the tokens' projectors, so one product serves both.
            both = torch.cat([states.to(self.dtype), dropout(table, self.rate)])
            projected = self.linear.together(self.projectors(layer), both)
            return heads.attend_by_distance(projected, index)
        kept = {} if torch.is_grad_enabled() else self.linear.passing
        if block not in kept:
            table = dropout(table, self.rate)
            kept[block] = [
                self.linear(side, table) * self.scale for side in (block.key_proj, block.query_proj)
            ]
        tables = []
        for projected, order in zip(kept[block], (index.flip(0), index), strict=True):
            by_distance = projected.index_select(0, order[1:])
            tables.append(by_distance.unflatten(-1, (heads.count, -1)).transpose(0, 1))
        return Attention.apply(heads, *self.projections(layer, states), None, *tables)


def rms_norm(norm: Any, states: Tensor) -> Tensor:
    """What T5's module `norm` computes, in one operation."""
    return F.rms_norm(states, states.shape[-1:], norm.weight, norm.variance_epsilon)


class T5Layers(PackedLayers):
    """T5's encoder. Its decoder's first step borrows `feed_forward` and `top`."""

    def __init__(self, model: Any, runtime: Runtime, rate: float) -> None:
        super().__init__(model, runtime, rate)
        self.scale = 1.0

    def embed(self, words: Tensor, packed: Packed) -> Tensor:
        """The word vectors alone, since T5's positions are a bias in attention."""
        return dropout(packed.tokens(words), self.rate)

    def positions(self, packed: Packed) -> Tensor:
        """The first layer's bias for each pair of slots, which all share: (heads, slots, slots)."""
        first = self.model.block[0].layer[0].SelfAttention
        return first.compute_bias(packed.slots, packed.slots)[0].to(self.dtype).contiguous()

    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        """Normalise the states, and attend."""
        normed = rms_norm(layer.layer[0].layer_norm, states)
        return self.attention(layer, normed, heads, positions)

    def finish(self, layer: Any, states: Tensor, attended: Tensor) -> Tensor:
        """Add attention's projected output to the states, and then the feed-forward's."""
        states = states + dropout(self.linear(layer.layer[0].SelfAttention.o, attended), self.rate)
        return self.feed_forward(layer, states)

    def feed_forward(self, layer: Any, states: Tensor) -> Tensor:
        """The states plus the output of a layer's last block."""
        block = layer.layer[-1].DenseReluDense
        normed = rms_norm(layer.layer[-1].layer_norm, states).to(self.dtype)
        if self.model.config.is_gated_act:
            gate = self.linear(block.wi_0, normed, self.activation)
            inner = gate * self.linear(block.wi_1, normed)
        else:
            inner = self.linear(block.wi, normed, self.activation)
        return states + dropout(self.linear(block.wo, dropout(inner, self.rate)), self.rate)

    def top(self, states: Tensor) -> Tensor:
        """The final norm, and dropout."""
        return dropout(rms_norm(self.model.final_layer_norm, states), self.rate)


class ModernBertLayers(PackedLayers):
    """ModernBERT: rotary positions, and a sliding window in most layers."""

    def positions(self, packed: Packed) -> dict[str, tuple[Tensor | None, ...]]:
        """By kind of layer: each token's rotation, and the window that it sees."""
        config, slots = self.model.config, torch.arange(packed.slots, device=packed.device)
        outside = (slots[:, None] - slots).abs() > config.sliding_window
        hidden = HIDDEN if self.fused else far_below(self.dtype)
        window = (outside * hidden).to(self.dtype)[None]
        places = (packed.slot_of_token % packed.slots)[:, None]
        return {
            kind: (
                *self.model.rotary_emb(places.float(), places, kind),
                window if kind == "sliding_attention" else None,
            )
            for kind in set(config.layer_types)
        }

    def attend(self, layer: Any, states: Tensor, heads: Heads, positions: Any) -> Tensor:
        """Normalise, rotate each query and key by its position, and attend within any window."""
        from transformers.models.modernbert.modeling_modernbert import rotate_half

        cos, sin, window = positions[layer.attention_type]
        joint = self.linear(layer.attn.Wqkv, layer.attn_norm(states))
        *turning, value = joint.unflatten(-1, (3, heads.count, -1)).unbind(1)
        query, key = ((x * cos + rotate_half(x) * sin).to(self.dtype).flatten(1) for x in turning)
        if isinstance(heads, FusedHeads):
            return heads.attend(torch.stack([query, key, value.flatten(1)]), window)
        return Attention.apply(heads, query, key, value.flatten(1), window, None, None)

    def finish(self, layer: Any, states: Tensor, attended: Tensor) -> Tensor:
        """Add attention's projected output to the states, and then the gated feed-forward's."""
        states = states + dropout(self.linear(layer.attn.Wo, attended), self.rate)
        inner, gate = self.linear(layer.mlp.Wi, layer.mlp_norm(states)).chunk(2, -1)
        return states + self.linear(layer.mlp.Wo, dropout(layer.mlp.act(inner) * gate, self.rate))

    def top(self, states: Tensor) -> Tensor:
        """The final norm."""
        return self.model.final_norm(states)


LAYERS: dict[str, type[PackedLayers]] = {
    "deberta-v2": DebertaLayers,
    "mpnet": MpnetLayers,
    "modernbert": ModernBertLayers,
    "t5": T5Layers,
}


def packed_layers(model: Any, runtime: Runtime, rate: float) -> PackedLayers | None:
    """Our layers for a model, or None if its architecture or variant is not written out here."""
    config = model.config
    known = config.model_type in ARCHITECTURES and not getattr(config, "is_decoder", False)
    if config.model_type == "deberta-v2":
        known = getattr(config, "share_att_key", False) and model.encoder.conv is None
        known = known and config.relative_attention
        known = known and set(config.pos_att_type or ()) == {"c2p", "p2c"}
    if not known or hasattr(model, "embeddings_project"):
        return None
    return LAYERS.get(config.model_type, BertLayers)(model, runtime, rate)
