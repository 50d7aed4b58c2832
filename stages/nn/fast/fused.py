"""Attention and products for CUDA, where a batch this small costs what its kernels take to launch.

So here fewer, larger operations beat less arithmetic, and every gradient is autograd's own.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from .attention import Heads, far_below
from .dropout import dropout
from .linear import ADAPTER, Products, adapter_dropout, base_of, is_adapted, merged_weight

# Small at every precision: the kernel's backward pass takes the `exp` of a score's rounding error.
HIDDEN = far_below(torch.float16)
# Not flash attention, which takes no bias, nor cuDNN's, which compiles a plan for each shape.
KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

Group = tuple[Any, ...]  # linear layers of one shape that read the same inputs


def fuses(device: torch.device) -> bool:
    """Whether a model on this device takes the path in this module. It computes on any device."""
    return device.type == "cuda"


@dataclass(frozen=True)
class FusedHeads(Heads):
    """One batch's attention, by torch's fused kernel. Its methods give (size, width)."""

    shared: dict[str, Tensor] = field(default_factory=dict)  # the first layer makes it for all

    def attend(self, projected: Tensor, bias: Tensor | None) -> Tensor:
        """From query, key and value as (3, size, width), and a (heads or 1, slots, slots) bias."""
        grids = projected.index_select(1, self.packed.token_of_slot)
        query, key, value = grids.unflatten(-1, (self.count, -1)).unbind()
        padding = self._padding(projected)
        return self._kernel(query, key, value, padding if bias is None else padding + bias)

    def attend_by_distance(self, projected: Tensor, index: Tensor) -> Tensor:
        """DeBERTa's attention. In `projected`, the rows of its table follow the tokens.

        `index` has the table's row for each distance from -slots to slots.
        """
        slots, in_grid = self.packed.slots, len(self.packed.token_of_slot)
        picked = projected.flatten(0, 1).index_select(0, self._picks(projected.shape[1], index))
        parts = picked.unflatten(-1, (self.count, -1)).split([in_grid] * 3 + [2 * slots] * 2)
        query, key, value, distant_keys, distant_queries = parts
        if "blank" not in self.shared:  # at full size, so that the sums below are contiguous
            padding = self._padding(projected)
            self.shared["blank"] = padding.expand(-1, self.count, slots, -1).contiguous()
        bias = self.shared["blank"].add(self._meeting(query, distant_keys), alpha=self.scale)
        bias.add_(self._meeting(key, distant_queries).mT, alpha=self.scale)
        return self._kernel(query, key, value, bias)

    def _picks(self, length: int, index: Tensor) -> Tensor:
        """The rows of three projections, laid end to end, that fill three grids and two tables."""
        if "picks" not in self.shared:
            tokens, table = self.packed.token_of_slot, self.packed.size + index
            grids = [tokens, length + tokens, 2 * length + tokens]
            distant_keys, distant_queries = length + table.flip(0)[1:], table[1:]
            self.shared["picks"] = torch.cat([*grids, distant_keys, distant_queries])
        return self.shared["picks"]

    def _meeting(self, grid: Tensor, table: Tensor) -> Tensor:
        """Each slot's product with the table at its distance to each slot: (rows, heads, s, s)."""
        by_distance = torch.bmm(grid.transpose(0, 1), table.permute(1, 2, 0))
        return self.skew(by_distance).transpose(0, 1)

    def _padding(self, like: Tensor) -> Tensor:
        """A bias that hides the empty slots: (rows, 1, 1, slots)."""
        if "padding" not in self.shared:
            self.shared["padding"] = (~self.packed.real[:, None, None] * HIDDEN).to(like.dtype)
        return self.shared["padding"]

    def _kernel(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
        """From three of (rows · slots, heads, width). Filler gets a copy of the first token."""
        shape = (-1, self.packed.slots, *query.shape[1:])
        query, key, value = (grid.view(shape).transpose(1, 2) for grid in (query, key, value))
        with sdpa_kernel(KERNELS):
            attended = F.scaled_dot_product_attention(
                query, key, value, bias, self.dropout, scale=self.scale
            )
        by_slot = attended.transpose(1, 2).reshape(len(self.packed.token_of_slot), -1)
        return by_slot.index_select(0, self.packed.slot_of_token)


class FusedProducts(Products):
    """Can also apply each of some `groups` of linear layers at once, with their adapters."""

    def __init__(self, model: nn.Module, dtype: torch.dtype, groups: Iterable[Group]) -> None:
        super().__init__(model, dtype)
        whole = [group for group in groups if all(map(is_adapted, group))]
        grouped = {layer for group in whole for layer in group}
        alone = [(m,) for m in model.modules() if hasattr(m, "lora_A") and m not in grouped]
        self.by_shape: dict[torch.Size, list[Group]] = defaultdict(list)
        for group in (*whole, *alone):
            self.by_shape[group[0].base_layer.weight.shape].append(group)
        self.adapters: dict[Group, tuple[Tensor, Tensor]] = {}

    def begin_batch(self) -> None:
        """Scale and cast all adapters of a shape at once, which spares a quarter of the kernels."""
        if not torch.is_grad_enabled():
            return
        for shape, groups in self.by_shape.items():
            layers = [layer for group in groups for layer in group]
            down = torch.stack([layer.lora_A[ADAPTER].weight for layer in layers])
            up = torch.stack([layer.lora_B[ADAPTER].weight for layer in layers])
            if shape not in self.lasting:
                scalings = up.new_tensor([layer.scaling[ADAPTER] for layer in layers])
                self.lasting[shape] = scalings[:, None, None]
            sizes = [len(group) for group in groups]
            downs = down.to(self.dtype).split(sizes)
            ups = (up * self.lasting[shape]).to(self.dtype).split(sizes)
            self.adapters.update(zip(groups, zip(downs, ups, strict=True), strict=True))

    def adapter(self, layer: Any) -> tuple[Tensor, Tensor]:
        """An adapted layer's two matrices, as `begin_batch` prepared them."""
        down, up = self.adapters[layer,]
        return down.squeeze(0), up.squeeze(0)

    def frozen(self, layer: Any, inputs: Tensor) -> Tensor:
        """A frozen layer's output by torch's own product, which spares a call into Python."""
        matrix = self.matrix(layer)
        return F.linear(inputs, matrix.plain, matrix.bias)

    def together(self, layers: Group, inputs: Tensor) -> Tensor:
        """A group's outputs: (tokens, inputs) -> (layers, tokens, outputs)."""
        inputs, adapted = inputs.to(self.dtype), sum(map(is_adapted, layers))
        if 0 < adapted < len(layers):
            return torch.stack([self(layer, inputs) for layer in layers])
        merging = bool(adapted) and not torch.is_grad_enabled()
        weights, biases = self._merged(layers) if merging else self._pretrained(layers)
        copies = inputs.expand(len(layers), -1, -1)
        if biases is None:
            outputs = torch.bmm(copies, weights)
        else:
            outputs = torch.baddbmm(biases, copies, weights)
        if adapted and not merging:
            down, up = self.adapters[layers]
            # Each copy loses other elements, as under peft.
            narrowed = torch.bmm(dropout(copies, adapter_dropout(layers[0])), down.mT)
            outputs.baddbmm_(narrowed, up.mT)
        return outputs

    def _stacked(
        self, weights: Sequence[Tensor], bases: Sequence[Any]
    ) -> tuple[Tensor, Tensor | None]:
        """(layers, inputs, outputs), and the biases as (layers, 1, outputs)."""
        stacked = torch.stack(list(weights)).to(self.dtype).mT
        if bases[0].bias is None:
            return stacked, None
        return stacked, torch.stack([base.bias for base in bases]).to(self.dtype)[:, None]

    def _pretrained(self, layers: Group) -> tuple[Tensor, Tensor | None]:
        if layers in self.lasting:
            return self.lasting[layers]
        bases = [base_of(layer) for layer in layers]
        weights = [base.weight for base in bases]
        if all(id(weight) in self.never_trained for weight in weights):
            self.lasting[layers] = stacked, _ = self._stacked(weights, bases)
            for weight, part in zip(weights, stacked.mT, strict=True):
                if weight.dtype == part.dtype:  # or each would be held twice
                    weight.data = part
            return self.lasting[layers]
        if torch.is_grad_enabled():
            return self._stacked(weights, bases)
        if layers not in self.passing:
            self.passing[layers] = self._stacked(weights, bases)
        return self.passing[layers]

    def _merged(self, layers: Group) -> tuple[Tensor, Tensor | None]:
        if layers not in self.passing:
            weights = [merged_weight(layer) for layer in layers]
            self.passing[layers] = self._stacked(weights, [base_of(layer) for layer in layers])
        return self.passing[layers]
