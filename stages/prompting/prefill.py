"""Reading a batch of questions as prefix trees, for stock `generate` to go on from."""

from collections.abc import Sequence
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from ..nn.devices import to_device
from ..nn.runtime import Runtime
from ..nn.trees import Ids, Layout, largest_tree, layouts


class TreeReader:
    """Fills a causal `network`'s cache of keys and values, reading shared text once.

    `most_nodes` is 0 if the network cannot be read so.
    """

    def __init__(self, network: Any, runtime: Runtime) -> None:
        self.network, self.runtime = network, runtime
        self.config = network.config.get_text_config()
        self.most_nodes = largest_tree(self.config, self._states)

    def _run(self, layout: Layout, cache: Any) -> Any:
        device = self.runtime.device
        arguments = layout.arguments(device, self.runtime.dtype) | as_argument(cache)
        ids = to_device(layout.ids, device)
        return self.network.get_decoder()(input_ids=ids, use_cache=True, **arguments)

    def _keys_and_values(self, layout: Layout) -> tuple[Any, list[tuple[Tensor, Tensor]]]:
        """The output, and each layer's keys and values: (1, heads, slots, width) for a tree."""
        from transformers import DynamicCache

        cache = DynamicCache()  # with no config it keeps every slot, whatever the layer's window
        output = self._run(layout, cache)
        return output, [(layer.keys, layer.values) for layer in cache.layers]

    def _states(self, layout: Layout) -> Tensor:
        output, layers = self._keys_and_values(layout)
        if len(layers) != self.config.num_hidden_layers:
            raise ValueError("some layers keep something else than keys and values")
        return output.last_hidden_state

    def cache_of(self, rows: Sequence[Sequence[int]]) -> Any:
        """The cache of a batch that is padded on the left, up to each row's last token."""
        from transformers import DynamicCache

        starts = [tuple(row[:-1]) for row in rows]
        paths: dict[Ids, list[int]] = {}
        parts, slots_before = [], 0
        for layout in layouts(starts, self.most_nodes):
            parts.append(self._keys_and_values(layout)[1])
            paths |= {row: [slots_before + s for s in path] for row, path in layout.paths.items()}
            slots_before += layout.ids.numel()
        longest = max(map(len, starts))
        # Padding repeats the first slot, which the attention mask then hides.
        slots = torch.tensor([[0] * (longest - len(row)) + paths[row] for row in starts])
        slots = to_device(slots, self.runtime.device)

        def by_row(of_trees: Sequence[Tensor]) -> Tensor:
            return torch.cat(list(of_trees), 2)[0][:, slots].transpose(0, 1)

        cache = DynamicCache(config=self.config)
        for number, of_layer in enumerate(zip(*parts, strict=True)):
            keys, values = zip(*of_layer, strict=True)
            cache.update(by_row(keys), by_row(values), number)
        return cache


def as_argument(cache: Any) -> dict[str, Any]:
    """A cache under the name that this version of transformers takes it by."""
    from transformers import GenerationMixin

    takes = signature(GenerationMixin.prepare_inputs_for_generation).parameters
    return {"cache" if "cache" in takes else "past_key_values": cache}
