"""Any causal model's stock layers, reading a batch of rows as prefix trees."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import torch
from torch import Tensor

from .causal_parts import layer_stack
from .devices import explaining_memory, to_device
from .fast.linear import Products
from .fast.rerouting import layout_pays, reroute
from .packed import Packed
from .runtime import Runtime
from .stock import StockLayers
from .trees import LEAK, Layout, apart, distance, largest_tree, layouts


class _Stop(Exception):
    """Ends a model's forward pass early, with a layer's output."""


class CausalLayers(StockLayers):
    """Runs a causal `model`, without its head, on packed rows. Shared text is read once.

    Two checks find out what the architecture allows. `most_nodes` is the size of a tree, or 0 if
    rows are read apart. `frozen` is the number of layers whose output can be cached: as many as
    were asked for, or 0 if its layers hand on more than their states.
    """

    def __init__(self, model: Any, runtime: Runtime, frozen: int) -> None:
        super().__init__(model, runtime)
        words = model.get_input_embeddings()
        if runtime.precision == "fp32" and type(words) is not torch.nn.Embedding:
            words.float()  # Gemma's scales its rows, and would round them to the file's precision
        self.products = Products(model, runtime.dtype, layout_pays())
        self.register_load_state_dict_post_hook(lambda layers, _: layers.products.passing.clear())
        _, stack = layer_stack(model)
        self.stack = list(stack)
        self.gives_tuples = False
        if runtime.device.type == "cpu":
            reroute(stack, self.products)
        with explaining_memory("loading the model"):
            self.to(runtime.device).eval()
            self.most_nodes = largest_tree(model.config, self._read_whole)
            self.frozen = frozen if frozen and self._can_resume_after(frozen) else 0
        self.products.passing.clear()

    def train(self, mode: bool = True) -> Self:
        """As for any module. It also forgets what was made from weights that training changes."""
        if mode or self.training:
            self.products.passing.clear()
        return super().train(mode)

    def free_weights(self) -> None:
        """Forget every weight's laid-out copy. Each is made again when it is next needed."""
        self.products.lasting.clear()
        self.products.passing.clear()

    def _words(self, layout: Layout) -> Tensor:
        ids = to_device(layout.ids, self.runtime.device)
        return self.model.get_input_embeddings()(ids).float()

    def _read_whole(self, layout: Layout) -> Tensor:
        return self._read(self._words(layout), layout, slice(None))

    def _can_resume_after(self, frozen: int) -> bool:
        """Whether the upper layers need nothing from the lower ones but their output."""
        layout = apart([tuple(range(11, 19))])
        with torch.no_grad():
            expected = self._read_whole(layout)
            try:
                lower = self._read(self._words(layout), layout, slice(frozen))
                return distance(self._read(lower, layout, slice(frozen, None)), expected) < LEAK
            except (AttributeError, IndexError, KeyError, TypeError, ValueError):
                return False

    @contextmanager
    def _replacing(self, count: int, states: Tensor) -> Iterator[None]:
        """In here, the lowest `count` layers compute nothing, and give these states."""
        output = (states,) if self.gives_tuples else states
        for layer in self.stack[:count]:
            layer.forward = lambda *_, **__: output
        try:
            yield
        finally:
            for layer in self.stack[:count]:
                del layer.forward

    def _stop(self, layer: Any, inputs: Any, output: Any) -> None:
        self.gives_tuples = isinstance(output, tuple)
        raise _Stop(output[0] if self.gives_tuples else output)

    def _read(self, states: Tensor, layout: Layout, part: slice) -> Tensor:
        """Run some of the layers: (lines, slots, width) -> the same, in fp32.

        It is the model's own forward pass, which alone knows what each layer must be given.
        """
        arguments = layout.arguments(self.runtime.device, self.runtime.dtype)
        stopping = part.stop and self.stack[part.stop - 1].register_forward_hook(self._stop)
        try:
            with self.runtime.autocast(), self._replacing(part.start or 0, states):
                output = self.model(inputs_embeds=states, use_cache=False, **arguments)
            return output.last_hidden_state.float()
        except _Stop as stop:
            return stop.args[0].float()
        finally:
            if stopping:
                stopping.remove()

    def forward(
        self, states: Tensor, packed: Packed, part: slice, wanted: Tensor | None = None
    ) -> Tensor:
        """The states after a `part` of the layers, for all tokens or those `wanted`, in fp32."""
        rows = [row.ids for row in packed.rows]
        tokens_of = dict(zip(rows, packed.split(torch.arange(packed.size)), strict=True))
        slots_of, outputs, slots_before = {}, [], 0
        for layout in layouts(rows, self.most_nodes):
            token_of_slot = torch.full((layout.ids.numel(),), packed.total)  # filler, at first
            for row, path in layout.paths.items():
                token_of_slot[path] = tokens_of[row]
                slots_of[row] = torch.tensor(path) + slots_before
            inputs = states.index_select(0, to_device(token_of_slot, states.device))
            output = self._read(inputs.unflatten(0, layout.ids.shape), layout, part)
            outputs.append(output.flatten(0, 1))
            slots_before += len(token_of_slot)
        filler = torch.zeros(packed.size - packed.total, dtype=torch.long)
        slots = to_device(torch.cat([*(slots_of[row] for row in rows), filler]), states.device)
        return torch.cat(outputs).index_select(0, slots if wanted is None else slots[wanted])
