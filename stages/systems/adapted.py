"""Families that train LoRA adapters above frozen layers, whose output is cached."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

import torch

from ..core.artifacts import Artifacts
from ..core.errors import UserError
from ..core.params import Count, Fraction, NonNegative, Seed, Strict
from ..core.stories import Labelled, Story
from ..nn.checkpoints import load_encoder, load_tokenizer
from ..nn.encoder import Encoder
from ..nn.loop import TrainingConfig
from ..nn.lora import LayersConfig, LoraConfig, add_adapters
from ..nn.runtime import Runtime
from ..nn.states import Tokens
from ..nn.tokens import encode_within
from .base import Record, Steps
from .neural import NeuralConfig, NeuralSystem

FREEZING: Steps = {"freeze": ("device", "precision", "encoder")}


class FirstPhase(Strict):
    """Training on SemCor's contests. With a seed of its own, it serves every seed of the second."""

    contests: Count
    training: TrainingConfig
    seed: Seed = 42


class AdaptedConfig(NeuralConfig):
    """The settings of every LoRA family. Each adds a `LoraConfig`, under a name of its choosing."""

    encoder: LayersConfig
    encoder_dropout: Fraction
    head_dropout: Fraction
    weight_decay: NonNegative
    training: TrainingConfig
    first_phase: FirstPhase | None = None


def with_first_phase(config: type[AdaptedConfig], *second_phase_only: str) -> Steps:
    """The `steps` of a family that can have a first phase.

    That phase is run again when any setting changes but `seed`, `training` and those named here.
    """
    unread = ("seed", "training", *second_phase_only)
    return FREEZING | {"prime": tuple(key for key in config.model_fields if key not in unread)}


class LoraEncoder(Encoder):
    """A pretrained model with new adapters on its upper layers, and its tokenizer.

    The layers below never train, so their output is read from the cache wherever that has the row.
    """

    def __init__(
        self, model: Any, config: AdaptedConfig, lora: LoraConfig, runtime: Runtime
    ) -> None:
        self._add_adapters(model, lora, config.encoder.frozen_layers)
        super().__init__(model, runtime, config.encoder_dropout, config.encoder.frozen_layers)
        self.settings = config.encoder
        self.tokenizer = self._load_tokenizer(config.encoder.checkpoint)

    def _add_adapters(self, model: Any, lora: LoraConfig, frozen: int) -> None:
        add_adapters(model, lora, frozen)

    def _load_tokenizer(self, checkpoint: str) -> Any:
        return load_tokenizer(checkpoint)

    @property
    def max_length(self) -> int:
        """The most tokens in a row: the setting, or the checkpoint's own limit if that is lower."""
        return self.fitting(self.settings.max_length)

    def tokenize(self, story: Story, template: Callable[[Story], str]) -> Tokens:
        """The tokens of `template(story)`, with the story shortened if they would be too many."""

        def encode(shortened: Story) -> Tokens:
            text = template(shortened)
            return Tokens.of(self.tokenizer(text, split_special_tokens=True).input_ids)

        return encode_within(story, self.max_length, encode, len)

    def use_cached_states(self, artifacts: Artifacts) -> None:
        """Read the frozen layers' output from the folders that the `freeze` stage wrote."""
        # A checkpoint that is a folder is known by the hash of its contents, not by its name.
        checkpoint = artifacts.checkpoint or self.settings.checkpoint
        self.read_cache(artifacts.states.values(), checkpoint)


A = TypeVar("A", bound=AdaptedConfig)


class AdaptedSystem(NeuralSystem[A]):
    """What the `freeze` and `prime` stages ask of a family that holds a `LoraEncoder`.

    A family writes `build`, which calls `build_encoder`, and `tokens`, `learn` and `predict`.
    """

    steps: ClassVar[Steps] = FREEZING
    encoder: LoraEncoder

    @abstractmethod
    def tokens(self, story: Story) -> Tokens:
        """The encoder's input for one row, which is also that row's key in the cache."""

    def learn(self, train: Labelled, dev: Labelled, first_phase: FirstPhase | None) -> Record:
        """Train one phase and return its curves: the first if that is given, or else the second.

        A family that never has a first phase may write `fit` instead.
        """
        raise NotImplementedError(f"{type(self).__name__} must define `learn` or `fit`")

    def build_encoder(self, lora: LoraConfig, model: Any = None) -> LoraEncoder:
        """Set and return `encoder`: the checkpoint's model, or the one given, with adapters."""
        if model is None:
            settings, dropout = self.config.encoder, self.config.encoder_dropout
            model = load_encoder(
                settings.checkpoint, dropout, settings.layers, "auto", self.model_config
            )
        self.encoder = LoraEncoder(model, self.config, lora, self.runtime)
        return self.encoder

    def receive(self, artifacts: Artifacts) -> None:
        """Take what earlier stages made, and give the encoder its cache."""
        super().receive(artifacts)
        self.encoder.use_cached_states(artifacts)

    def freeze(self, split: str, stories: Sequence[Story]) -> None:
        """Write the frozen layers' output for these rows into the split's cache."""
        self.encoder.write_cache(self.artifacts.states[split], map(self.tokens, stories))

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """Train the second phase, from the first one's weights if the settings ask for one."""
        if self.config.first_phase:
            if not self.artifacts.primed:
                raise UserError(
                    f"{self.name} has a `first_phase`, but was given no weights from it"
                )
            self.load(self.artifacts.primed)
        return self.learn(train, dev, None)

    def training(self, first_phase: FirstPhase | None) -> TrainingConfig:
        """The training settings of the first phase if that is given, or else of the second."""
        return first_phase.training if first_phase else self.config.training

    def optimizer(self, first_phase: FirstPhase | None = None) -> torch.optim.AdamW:
        """AdamW over all that trains, at that phase's learning rate. Biases do not decay."""
        matrices = [parameter for parameter in self.trained.values() if parameter.ndim > 1]
        biases = [parameter for parameter in self.trained.values() if parameter.ndim <= 1]
        groups: list[dict[str, Any]] = [
            {"params": matrices},
            {"params": biases, "weight_decay": 0.0},
        ]
        rate = self.training(first_phase).learning_rate
        return torch.optim.AdamW(groups, lr=rate, weight_decay=self.config.weight_decay, fused=True)

    def provenance(self) -> Record:
        """Also names the data that a first phase brought in from outside the task."""
        provenance = super().provenance()
        if self.config.first_phase:
            provenance["outside_data"] = ["SemCor", "WordNet"]
        return provenance
