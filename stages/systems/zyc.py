"""What the trained systems of Zhou, Youner and Cahill (2026) share: CCE, DXA and SER.

Each turns a row into features in its own way, and holds a `Classifier` that rates them.
"""

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Protocol, TypeVar, runtime_checkable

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
from .neural import NeuralConfig


class SharedConfig(Strict):
    """The `zyc` section of params.yaml: the optimiser's settings, and those of the new layers."""

    betas: Annotated[list[Fraction], Field(min_length=2, max_length=2)]
    weight_decay: NonNegative
    encoder_weight_decay: NonNegative
    hidden_size: Count
    classifier_dropout: Fraction
    attention_dropout: Fraction


class ZycConfig(NeuralConfig):
    """The encoder trains at `encoder_learning_rate`, and the new layers at that of `training`."""

    zyc: SharedConfig
    encoder_dropout: Fraction
    encoder_learning_rate: NonNegative
    training: TrainingConfig


class AttendingConfig(ZycConfig):
    """For DXA and SER, of which one more layer starts to train every `thaw_every` steps."""

    thaw_every: Count


def load_attending(
    config: AttendingConfig, model_config: Any, runtime: Runtime
) -> AttendingNetwork:
    """The checkpoint's encoder under a new cross-attention, with no classifier yet."""
    return AttendingNetwork(
        config.encoder.checkpoint,
        model_config,
        runtime,
        config.encoder_dropout,
        config.zyc.attention_dropout,
    )


def two_rate_optimizer(
    trained: Mapping[str, nn.Parameter], config: ZycConfig, rate: float
) -> torch.optim.AdamW:
    """AdamW at `rate`, but at the encoder's own rate and decay for parameters under `encoder.`."""
    new = [parameter for name, parameter in trained.items() if not name.startswith("encoder.")]
    pretrained = [parameter for name, parameter in trained.items() if name.startswith("encoder.")]
    groups: list[dict[str, Any]] = [
        {"params": new},
        {
            "params": pretrained,
            "lr": config.encoder_learning_rate,
            "weight_decay": config.zyc.encoder_weight_decay,
        },
    ]
    beta_1, beta_2 = config.zyc.betas
    return torch.optim.AdamW(
        groups, lr=rate, betas=(beta_1, beta_2), weight_decay=config.zyc.weight_decay, fused=True
    )


Input = TypeVar("Input", bound=Sized)  # one encoded row, whose length is its number of tokens


class Classifier(Generic[Input]):
    """Learns the distribution of a row's ratings from its features, and predicts their mean.

    `encode` turns stories into inputs, and `features` turns a batch of those into (rows, `width`)
    in fp32. The family puts `head` into its network, so that it is trained and saved.
    """

    def __init__(
        self,
        encode: Callable[[Sequence[Story]], list[Input]],
        features: Callable[[Sequence[Input]], Tensor],
        width: int,
        config: SharedConfig,
        runtime: Runtime,
    ) -> None:
        self.encode, self.features, self.runtime = encode, features, runtime
        self.head = classifier(width, config.hidden_size, config.classifier_dropout)

    def logits(self, rows: Sequence[Input]) -> Tensor:
        """A logit for each rating from 1 to 5, in fp32: (rows, 5)."""
        with self.runtime.autocast():
            features = self.features(rows)
        with self.runtime.fp32():
            return self.head(features)

    def examples(self, split: Labelled) -> list[tuple[Input, Label]]:
        """Each row's input with its label, as `objective` takes them."""
        return list(zip(self.encode(split.stories), split.labels, strict=True))

    def objective(self, batch: Sequence[tuple[Input, Label]], progress: Progress) -> Outcome:
        """A batch's KL divergence from the human ratings' distribution, and its ratings."""
        logits = self.logits([row for row, _ in batch])
        labels = [label for _, label in batch]
        loss = kl_loss(logits, rating_targets(labels).to(logits.device))
        return Outcome(loss, expected_ratings(logits).tolist(), labels)

    def task(
        self,
        network: nn.Module,
        optimizer: torch.optim.Optimizer,
        before_step: Callable[[Progress], None] | None = None,
    ) -> Task[tuple[Input, Label]]:
        """What the training loop needs to minimise `objective`, in batches of similar lengths."""
        return Task(
            network,
            optimizer,
            self.objective,
            length=lambda example: len(example[0]),
            before_step=before_step,
        )

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """Each row's expected rating. Put the network into evaluation mode first."""

        def rate(batch: Sequence[Input]) -> list[float]:
            return expected_ratings(self.logits(batch)).tolist()

        return map_batches(rate, self.encode(stories), len)


@dataclass(frozen=True)
class Similarity:
    """One row's similarity weights: (1, context tokens), or (definition tokens, context tokens)."""

    weights: Tensor
    context: str
    context_offsets: list[Span]
    definition_offsets: list[Span] | None = None


@runtime_checkable
class ZycSystem(Protocol):
    """What the `analyse` stage asks of a system. It need not inherit from this."""

    def similarities(self, stories: Sequence[Story]) -> list[Similarity]:
        """For each row, the weights that the paper's part-of-speech analysis reads."""
