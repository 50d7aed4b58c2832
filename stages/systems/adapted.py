"""The base of systems that train LoRA adapters above frozen, cached layers."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import torch
from torch import nn

from ..core.given import Given
from ..core.params import Fraction, NonNegative
from ..core.stories import Story
from ..nn.checkpoints import load_encoder, load_tokenizer
from ..nn.loop import TrainingConfig
from ..nn.lora import LayersConfig, LoraConfig, LoraEncoder
from ..nn.states import Tokens
from .neural import NeuralConfig, NeuralSystem


class AdaptedConfig(NeuralConfig):
    encoder: LayersConfig
    encoder_dropout: Fraction
    head_dropout: Fraction
    weight_decay: NonNegative
    training: TrainingConfig


A = TypeVar("A", bound=AdaptedConfig)


class AdaptedSystem(NeuralSystem[A]):
    steps: ClassVar = {"freeze": ("device", "precision", "encoder")}

    @abstractmethod
    def tokens(self, story: Story) -> Tokens:
        """The encoder's input for one row."""

    def build_encoder(self, lora: LoraConfig) -> LoraEncoder:
        config = self.config.encoder
        self.tokenizer = load_tokenizer(config.checkpoint)
        model = load_encoder(config.checkpoint, self.config.encoder_dropout, config.layers)
        self.encoder = LoraEncoder(model, config, lora, self.runtime)
        return self.encoder

    def receive(self, given: Given) -> None:
        super().receive(given)
        self.encoder.read_cache(given.states.values(), given.checkpoint)

    def freeze(self, split: str, stories: Sequence[Story]) -> None:
        """Store the frozen layers' output for these rows."""
        self.encoder.write_cache(self.given.states[split], map(self.tokens, stories))

    def optimizer(self) -> torch.optim.AdamW:
        """AdamW that leaves biases undecayed."""
        parameters: list[nn.Parameter] = list(self.trained.values())
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if p.ndim > 1]},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        rate, decay = self.config.training.learning_rate, self.config.weight_decay
        return torch.optim.AdamW(groups, lr=rate, weight_decay=decay, fused=True)
