"""The one encoder that every family holds."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..core.errors import UserError
from ..core.progress import chunks, progress_bar
from .architectures import length_limit
from .batching import BY_LENGTH
from .devices import explaining_memory
from .fast.layers import PackedLayers, packed_layers
from .packed import Packed
from .runtime import Runtime
from .states import StateCache, Tokens, write_states
from .stock import StockLayers


class Encoder(nn.Module):
    """Rows of tokens to states. Its lowest `frozen` layers never train, and can be cached.

    Make it once the model's parameters say whether they will ever train.
    """

    batching = BY_LENGTH

    def __init__(self, model: Any, runtime: Runtime, dropout: float = 0.0, frozen: int = 0) -> None:
        super().__init__()
        if model.config.model_type == "t5" and runtime.precision == "fp16":
            raise UserError("T5 overflows in fp16: set precision to auto, bf16 or fp32")
        self.layers, self.frozen = self._layers(model, runtime, dropout, frozen)
        self.runtime = runtime
        self.width: int = model.config.hidden_size
        self.limit = length_limit(model)
        self.read_cache([], "")

    def _layers(
        self, model: Any, runtime: Runtime, dropout: float, frozen: int
    ) -> tuple[PackedLayers | StockLayers, int]:
        """What runs the model, and how many of its layers' output can be cached."""
        packed = packed_layers(model, runtime, dropout)
        return (packed, frozen) if packed else (StockLayers(model.float(), runtime), 0)

    def fitting(self, max_length: int) -> int:
        """The setting, or the checkpoint's own limit if that is lower."""
        return min(max_length, self.limit or max_length)

    def read_cache(self, folders: Iterable[Path], checkpoint: str) -> None:
        """Use the frozen layers' output in these folders, where this checkpoint made it."""
        self.identity = f"{checkpoint}, {self.frozen} layers, stored in {self.runtime.precision}"
        self.cache = StateCache(folders, self.identity, self.width, self.runtime.dtype)

    def write_cache(self, folder: Path, rows: Iterable[Tokens]) -> None:
        """Store the frozen layers' output for these rows in a folder."""

        def states() -> Iterator[tuple[Tokens, Tensor]]:
            ordered = sorted(set(rows) if self.frozen else [], key=self.batching.order)
            with progress_bar(f"freezing {folder.name}", len(ordered), "row") as bar:
                for batch in chunks(ordered, self.batching.size):
                    yield from zip(batch, self._cached_or_run(batch), strict=True)
                    bar.update(len(batch))

        with explaining_memory("running the frozen layers"):
            write_states(folder, self.identity, states())

    def _embed(self, packed: Packed, tags: Tensor | None = None) -> Tensor:
        ids = packed.ids
        words = self.layers.model.get_input_embeddings()(ids.clamp(min=0)).float()
        if tags is not None:
            # A product, since indexing would sum its gradients in no fixed order.
            chosen = ids[..., None] == -1 - torch.arange(len(tags), device=ids.device)
            words = torch.where(ids[..., None] < 0, chosen.to(tags.dtype) @ tags, words)
        return self.layers.embed(words, packed)

    def lower_states(self, rows: Sequence[Tokens]) -> Sequence[Tensor]:
        """Each row's (length, width) after the frozen layers.

        They have no dropout and the working precision, so that they equal what their cache gives.
        """
        packed, training = Packed(rows, self.runtime.device), self.layers.training
        if training:
            self.layers.eval()
        with torch.no_grad(), self.runtime.fp32():
            states = self.layers(self._embed(packed), packed, slice(self.frozen))
        if training:
            self.layers.train()
        return packed.split(states.to(self.runtime.dtype))

    def _cached_or_run(self, rows: Sequence[Tokens]) -> list[Tensor]:
        lower = {row: cached for row in rows if (cached := self.cache.get(row)) is not None}
        if missing := [row for row in rows if row not in lower]:
            lower.update(zip(missing, self.lower_states(missing), strict=True))
        return [lower[row] for row in rows]

    def states(
        self, packed: Packed, tags: Tensor | None = None, wanted: Tensor | None = None
    ) -> Tensor:
        """The final states of every token, or of those `wanted`: (tokens, width), in fp32."""
        # The layers choose their own types, which autocast would only slow down.
        with self.runtime.fp32():
            if self.frozen:
                states = packed.joined(self._cached_or_run(packed.rows)).float()
            else:
                states = self._embed(packed, tags)
            return self.layers(states, packed, slice(self.frozen, None), wanted)

    def forward(self, rows: Sequence[Tokens], tags: Tensor | None = None) -> Sequence[Tensor]:
        """Each row's final states, (length, width). An id of -1 - k is embedded as `tags[k]`."""
        packed = Packed(rows, self.runtime.device)
        return packed.split(self.states(packed, tags))

    def pooled(self, rows: Sequence[Tokens], parts: Sequence[Sequence[Sequence[int]]]) -> Tensor:
        """The mean state at each part's positions: (rows, parts, width).

        The last layer computes only those tokens.
        """
        packed = Packed(rows, self.runtime.device)
        pooling = packed.pooling(parts)
        return pooling.means(self.states(packed, wanted=pooling.wanted))
