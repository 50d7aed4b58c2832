"""The base of systems that train LoRA adapters above frozen, cached layers."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import torch
from torch import nn

from ..core.artifacts import Artifacts
from ..core.errors import UserError
from ..core.params import Count, Fraction, NonNegative, Seed, Strict
from ..core.stories import Labelled, Story
from ..nn.checkpoints import load_encoder, load_tokenizer
from ..nn.encoder import Encoder
from ..nn.loop import TrainingConfig
from ..nn.lora import LayersConfig, LoraConfig, add_adapters
from ..nn.states import Tokens
from .base import Record
from .neural import NeuralConfig, NeuralSystem

FREEZING: dict[str, tuple[str, ...]] = {"freeze": ("device", "precision", "encoder")}


class FirstPhase(Strict):
    """Training on SemCor's contests. With a seed of its own, it serves every seed of the second."""

    contests: Count
    training: TrainingConfig
    seed: Seed = 42


class AdaptedConfig(NeuralConfig):
    encoder: LayersConfig
    encoder_dropout: Fraction
    head_dropout: Fraction
    weight_decay: NonNegative
    training: TrainingConfig
    first_phase: FirstPhase | None = None


def with_first_phase(config: type[AdaptedConfig], *unread: str) -> dict[str, tuple[str, ...]]:
    """The steps of a family that has `prime`, given the settings that only `fit` reads."""
    second = ("seed", "training", *unread)
    return FREEZING | {"prime": tuple(key for key in config.model_fields if key not in second)}


A = TypeVar("A", bound=AdaptedConfig)


class AdaptedSystem(NeuralSystem[A]):
    steps: ClassVar = FREEZING

    @abstractmethod
    def tokens(self, story: Story) -> Tokens:
        """The encoder's input for one row."""

    def build_encoder(self, lora: LoraConfig, model: Any = None) -> Encoder:
        config, dropout = self.config.encoder, self.config.encoder_dropout
        self.tokenizer = load_tokenizer(config.checkpoint)
        model = model or load_encoder(
            config.checkpoint, dropout, config.layers, "auto", self.model_config
        )
        add_adapters(model, lora, config.frozen_layers)
        self.encoder = Encoder(model, self.runtime, dropout, config.frozen_layers)
        return self.encoder

    @property
    def limit(self) -> int:
        return self.encoder.fitting(self.config.encoder.max_length)

    def receive(self, artifacts: Artifacts) -> None:
        """A checkpoint that is a folder is known by the hash of its contents, not by its name."""
        super().receive(artifacts)
        checkpoint = artifacts.checkpoint or self.config.encoder.checkpoint
        self.encoder.read_cache(artifacts.states.values(), checkpoint)

    def freeze(self, split: str, stories: Sequence[Story]) -> None:
        """Store the frozen layers' output for these rows."""
        self.encoder.write_cache(self.artifacts.states[split], map(self.tokens, stories))

    def learn(self, train: Labelled, dev: Labelled, first_phase: FirstPhase | None) -> Record:
        """The first phase if that is given, or else the second. With only one, override `fit`."""
        raise NotImplementedError

    def training(self, first_phase: FirstPhase | None) -> TrainingConfig:
        return (first_phase or self.config).training

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        if self.config.first_phase:
            if not self.artifacts.primed:
                raise UserError(
                    f"{self.name} has a `first_phase`, but was given no weights from it"
                )
            self.load(self.artifacts.primed)
        return self.learn(train, dev, None)

    def optimizer(self, first_phase: FirstPhase | None = None) -> torch.optim.AdamW:
        """AdamW that leaves biases undecayed."""
        parameters: list[nn.Parameter] = list(self.trained.values())
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if p.ndim > 1]},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        rate, decay = self.training(first_phase).learning_rate, self.config.weight_decay
        return torch.optim.AdamW(groups, lr=rate, weight_decay=decay, fused=True)

    def provenance(self) -> Record:
        outside = {"outside_data": ["SemCor", "WordNet"]} if self.config.first_phase else {}
        return super().provenance() | outside
