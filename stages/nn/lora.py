"""An encoder whose lower layers are frozen and whose upper layers carry LoRA adapters."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from tqdm import tqdm

from ..core.params import Count, Fraction, Positive, Strict
from .batching import INFERENCE_BATCH, chunks
from .checkpoints import EncoderConfig
from .packed import PackedLayers
from .runtime import Runtime
from .states import StateCache, Tokens, write_states

Target = Literal["query", "key", "value", "attention_output", "feed_forward"]
MODULES: dict[Target, str] = {
    "query": r"attention\.self\.query(_proj)?",
    "key": r"attention\.self\.key(_proj)?",
    "value": r"attention\.self\.value(_proj)?",
    "attention_output": r"attention\.output\.dense",
    "feed_forward": r"(intermediate|output)\.dense",
}


class LoraConfig(Strict):
    rank: Count
    alpha: Positive
    dropout: Fraction
    targets: Annotated[list[Target], Field(min_length=1)]


class LayersConfig(EncoderConfig):
    """The lowest `layers` run, and the lowest `frozen_layers` of them have no adapter."""

    layers: Count
    frozen_layers: Annotated[int, Field(ge=0)]

    @model_validator(mode="after")
    def _something_trains(self) -> Self:
        if self.frozen_layers >= self.layers:
            raise ValueError("frozen_layers must be less than layers")
        return self


def add_adapters(model: Any, lora: LoraConfig, frozen_layers: int) -> None:
    import peft

    layers = "|".join(map(str, range(frozen_layers, model.config.num_hidden_layers)))
    modules = "|".join(MODULES[target] for target in lora.targets)
    config = peft.LoraConfig(
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules=rf"encoder\.layer\.({layers})\.({modules})",
    )
    peft.inject_adapter_in_model(config, model)


class LoraEncoder(nn.Module):
    def __init__(
        self, model: Any, config: LayersConfig, lora: LoraConfig, runtime: Runtime
    ) -> None:
        super().__init__()
        add_adapters(model, lora, config.frozen_layers)
        self.layers = PackedLayers(model, runtime.dtype)
        self.frozen, self.runtime = config.frozen_layers, runtime
        self.width: int = model.config.hidden_size
        self.checkpoint = config.checkpoint
        self.read_cache([])

    def read_cache(self, folders: Iterable[Path], contents: str = "") -> None:
        """A checkpoint that is a folder is known by the hash of its `contents`, not by its name."""
        source = contents or self.checkpoint
        self.identity = f"{source}, {self.frozen} layers, {self.runtime.precision}"
        self.cache = StateCache(folders, self.identity, self.width)

    def write_cache(self, folder: Path, rows: Iterable[Tokens]) -> None:
        def states() -> Iterator[tuple[Tokens, Tensor]]:
            batches = chunks(sorted(set(rows)) if self.frozen else [], INFERENCE_BATCH)
            for batch in tqdm(batches, desc=f"freezing {folder.name}", mininterval=5):
                yield from zip(batch, self.lower_states(batch), strict=True)

        write_states(folder, self.identity, states())

    def lower_states(self, rows: Sequence[Tokens]) -> Sequence[Tensor]:
        """Frozen layers run without dropout, so that they give what their cache gives."""
        lengths, training = [len(row) for row in rows], self.layers.training
        if training and self.frozen:
            self.layers.eval()
        with torch.no_grad(), self.runtime.fp32():
            states = self.layers.embed([row.ids for row in rows], [row.types for row in rows])
            states = self.layers(states, lengths, slice(self.frozen))
        if training and self.frozen:
            self.layers.train()
        return states.split(lengths)

    def forward(self, rows: Sequence[Tokens]) -> Sequence[Tensor]:
        """Each row's final states, (length, hidden), in fp32."""
        lower = {row: cached for row in rows if (cached := self.cache.get(row)) is not None}
        if missing := [row for row in rows if row not in lower]:
            lower.update(zip(missing, self.lower_states(missing), strict=True))
        lengths = [len(row) for row in rows]
        states = torch.cat([lower[row].to(self.runtime.device) for row in rows])
        # The packed layers choose their own types, which autocast would only slow down.
        with self.runtime.fp32():
            states = self.layers(states, lengths, slice(self.frozen, None))
        return states.split(lengths)
