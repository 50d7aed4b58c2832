"""LoRA adapters on an encoder's upper layers."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..core.params import Count, Fraction, Positive, Strict
from .architectures import architecture_of
from .checkpoints import EncoderConfig

Target = Literal["query", "key", "value", "attention_output", "feed_forward"]
USUAL_WEIGHT_SD = 0.04  # in BERT's kin


class LoraConfig(Strict):
    """Adapters of this `rank`, scaled by `alpha` / `rank`, on each layer's `targets`."""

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


def adapt(model: Any, lora: LoraConfig, paths: Iterable[str]) -> None:
    """Freeze the model, and give adapters to those of these modules that it has."""
    import peft

    config = peft.LoraConfig(
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules="|".join(map(re.escape, paths)),
    )
    peft.inject_adapter_in_model(config, model)
    if model.config.model_type == "t5":  # its weights differ widely in size
        scale_by_spread(model)


def scale_by_spread(model: Any) -> None:
    """Scale each adapter by the size of its layer's weights, so that one rate suits them all."""
    from peft.tuners.lora import LoraLayer

    for module in model.modules():
        if isinstance(module, LoraLayer):
            module.scale_layer(float(module.weight.double().std()) / USUAL_WEIGHT_SD)


def add_adapters(model: Any, lora: LoraConfig, frozen_layers: int) -> None:
    """Freeze an encoder, and give adapters to each layer above the lowest `frozen_layers`."""
    parts = architecture_of(model)
    layers = range(frozen_layers, len(model.get_submodule(parts.layers)))
    within = [path for target in lora.targets for path in parts.paths(target)]
    adapt(model, lora, (f"{parts.layers}.{layer}.{path}" for layer in layers for path in within))
