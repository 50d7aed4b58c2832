"""What the trained systems of Zhou, Youner and Cahill (2026) share."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Protocol, TypeVar

import torch
from pydantic import Field
from torch import Tensor, nn

from ..core.params import Count, Fraction, NonNegative, Strict
from ..core.stories import Label, Labelled, Story
from ..nn.attending import AttendingNetwork
from ..nn.batching import map_batches
from ..nn.distribution import classifier, expected_ratings, kl_loss, rating_targets
from ..nn.loop import Outcome, Progress, Task, TrainingConfig
from ..nn.runtime import Runtime
from ..nn.tokens import Span
from .base import Record
from .neural import NeuralConfig, NeuralSystem


class SharedConfig(Strict):
    betas: Annotated[list[Fraction], Field(min_length=2, max_length=2)]
    weight_decay: NonNegative
    encoder_weight_decay: NonNegative
    hidden_size: Count
    classifier_dropout: Fraction
    attention_dropout: Fraction


class ZycConfig(NeuralConfig):
    zyc: SharedConfig
    encoder_dropout: Fraction
    encoder_learning_rate: NonNegative
    training: TrainingConfig


class AttendingConfig(ZycConfig):
    thaw_every: Count

    def network(self, model_config: Any, runtime: Runtime) -> AttendingNetwork:
        dropouts = self.encoder_dropout, self.zyc.attention_dropout
        return AttendingNetwork(self.encoder.checkpoint, model_config, runtime, *dropouts)


@dataclass(frozen=True)
class Similarity:
    """One row's similarity weights: (1, context tokens), or (definition tokens, context tokens)."""

    weights: Tensor
    context: str
    context_offsets: list[Span]
    definition_offsets: list[Span] | None = None


class Sized(Protocol):
    def __len__(self) -> int: ...


Z = TypeVar("Z", bound=ZycConfig)
Input = TypeVar("Input", bound=Sized)


class ZycSystem(NeuralSystem[Z], Generic[Z, Input]):
    """An encoder, a similarity module, and a classifier trained on the ratings' distribution."""

    @abstractmethod
    def row(self, story: Story) -> Input:
        """The encoder's input for one story."""

    @abstractmethod
    def features(self, rows: Sequence[Input]) -> Tensor:
        """The classifier's input, in fp32."""

    @abstractmethod
    def similarity(self, rows: Sequence[Input]) -> list[Similarity]:
        """The weights that the paper's part-of-speech analysis reads."""

    def before_step(self) -> Callable[[Progress], None] | None:
        return None

    def build_classifier(self, inputs: int) -> nn.Module:
        shared = self.config.zyc
        self.classifier = classifier(inputs, shared.hidden_size, shared.classifier_dropout)
        return self.classifier

    def optimizer(self, rate: float) -> torch.optim.AdamW:
        shared = self.config.zyc
        encoder = [p for name, p in self.trained.items() if name.startswith("encoder.")]
        others = [p for name, p in self.trained.items() if not name.startswith("encoder.")]
        slow = {
            "lr": self.config.encoder_learning_rate,
            "weight_decay": shared.encoder_weight_decay,
        }
        groups: list[dict[str, Any]] = [{"params": others}, {"params": encoder, **slow}]
        return torch.optim.AdamW(
            groups,
            lr=rate,
            betas=(shared.betas[0], shared.betas[1]),
            weight_decay=shared.weight_decay,
            fused=True,
        )

    def logits(self, rows: Sequence[Input]) -> Tensor:
        with self.runtime.autocast():
            features = self.features(rows)
        with self.runtime.fp32():
            return self.classifier(features)

    def objective(self, batch: Sequence[tuple[Input, Label]], progress: Progress) -> Outcome:
        logits = self.logits([row for row, _ in batch])
        labels = [label for _, label in batch]
        loss = kl_loss(logits, rating_targets(labels).to(logits.device))
        return Outcome(loss, expected_ratings(logits).tolist(), labels)

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        training = self.config.training
        task: Task[tuple[Input, Label]] = Task(
            self.network,
            self.optimizer(training.learning_rate),
            self.objective,
            length=lambda example: len(example[0]),
            before_step=self.before_step(),
        )
        train_examples, dev_examples = (
            list(zip(self.rows(split.stories), split.labels, strict=True)) for split in (train, dev)
        )
        return self.run_training(task, training, train_examples, dev_examples)

    def rows(self, stories: Sequence[Story]) -> list[Input]:
        return [self.row(story) for story in stories]

    def predict(self, stories: Sequence[Story]) -> list[float]:
        self.network.eval()
        return map_batches(
            lambda batch: expected_ratings(self.logits(batch)).tolist(), self.rows(stories), len
        )

    def similarities(self, stories: Sequence[Story]) -> list[Similarity]:
        self.network.eval()
        with self.runtime.autocast():
            return map_batches(self.similarity, self.rows(stories), len)
