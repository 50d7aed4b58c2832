"""DynaOrd (Khan 2026): LoRA, attention pooling, and a CORAL head under a scheduled loss."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from ..core.homonyms import find_homonym
from ..core.stories import Label, Labelled, Story
from ..nn.batching import map_batches
from ..nn.loop import Outcome, Progress, Task
from ..nn.lora import LoraConfig
from ..nn.ordinal import STEADY, CoralHead, LossConfig, coral_ratings, hybrid_loss
from ..nn.states import Tokens
from .adapted import AdaptedConfig, AdaptedSystem, FirstPhase, with_first_phase
from .base import Record

Example = tuple[Tokens, Label]


class DynaOrdConfig(AdaptedConfig):
    """`schedule_by` says whether the weights of `loss` move once an epoch or at every step."""

    loss: LossConfig
    lora: LoraConfig
    schedule_by: Literal["epoch", "step"]


def template(story: Story) -> str:
    """The paper's input (section 3.1), without the fields that are empty."""
    sentence = story.sentence
    if span := find_homonym(story.homonym, sentence):
        start, end = span
        sentence = f"{sentence[:start]}**{sentence[start:end]}**{sentence[end:]}"
    fields = {
        "Ambiguous word": story.homonym,
        "Candidate sense": story.judged_meaning,
        "Dictionary example": story.example_sentence,
        "Story context": story.precontext,
        "Target sentence": sentence,
        "Ending": story.ending,
    }
    return " ".join(f"{name}: {_with_full_stop(text)}" for name, text in fields.items() if text)


def _with_full_stop(text: str) -> str:
    return text if text.rstrip("\"'”’)").endswith((".", "!", "?", "…")) else f"{text}."


def share_done(progress: Progress, by: str) -> float:
    """How far training has come, `by` "epoch" or "step": 0 at the first, and 1 at the last."""
    if by == "epoch":
        return progress.epoch / max(progress.epochs - 1, 1)
    return progress.step / max(progress.steps - 1, 1)


class PooledCoral(nn.Module):
    """Attention pooling (eq. 1 and 2) over each row's own tokens, then CORAL logits."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.attention = nn.Linear(width, 1)
        self.dropout = nn.Dropout(dropout)
        self.coral = CoralHead(width)

    def forward(self, rows: Sequence[Tensor]) -> Tensor:
        """Each row's states, (tokens, width) -> (rows, 4)."""
        pooled = []
        for states in rows:
            weights = self.attention(states).softmax(0)
            pooled.append(weights.T @ states)
        return self.coral(self.dropout(torch.cat(pooled)))


class DynaOrd(AdaptedSystem[DynaOrdConfig]):
    """Rates each row alone, from the paper's template."""

    Config = DynaOrdConfig
    steps: ClassVar = with_first_phase(DynaOrdConfig, "loss", "schedule_by")

    def build(self) -> nn.Module:
        """The encoder with its adapters, and the head."""
        encoder = self.build_encoder(self.config.lora)
        self.head = PooledCoral(encoder.width, self.config.head_dropout)
        return nn.ModuleDict({"encoder": encoder, "head": self.head})

    def tokens(self, story: Story) -> Tokens:
        """The filled template's tokens, with the story shortened to fit."""
        return self.encoder.tokenize(story, template)

    def logits(self, rows: Sequence[Tokens]) -> Tensor:
        """The logit that each row's rating passes 1, 2, 3 and 4, in fp32: (rows, 4)."""
        states = self.encoder(rows)
        with self.runtime.fp32():
            return self.head(states)

    def objective(
        self, batch: Sequence[Example], progress: Progress, loss: LossConfig | None = None
    ) -> Outcome:
        """A batch's loss and ratings, at the weights that `loss` has by now.

        That is the system's own `loss` unless another is given.
        """
        loss = loss or self.config.loss
        logits = self.logits([tokens for tokens, _ in batch])
        labels = [label for _, label in batch]
        ratings = logits.new_tensor([label.average for label in labels])
        alpha, beta = loss.weights(share_done(progress, self.config.schedule_by))
        value = hybrid_loss(logits, ratings, alpha, beta, loss.regression)
        predictions = coral_ratings(logits).tolist()
        return Outcome(value, predictions, labels, {"alpha": alpha, "beta": beta})

    def task(self, first_phase: FirstPhase | None = None) -> Task[Example]:
        """What the training loop needs for one phase.

        A first phase has a steady loss, so that every setting of `loss` shares it.
        """
        objective = partial(self.objective, loss=STEADY if first_phase else None)
        return Task(self.network, self.optimizer(first_phase), objective)

    def examples(self, rows: Labelled) -> list[Example]:
        """Each row's tokens with its label, as `objective` takes them."""
        return list(zip(map(self.tokens, rows.stories), rows.labels, strict=True))

    def learn(self, train: Labelled, dev: Labelled, first_phase: FirstPhase | None) -> Record:
        """Train one phase, and return its curves."""
        task, training = self.task(first_phase), self.training(first_phase)
        return self.run_training(task, training, self.examples(train), self.examples(dev))

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """One rating per row. The order of the rows changes neither batches nor ratings."""
        self.network.eval()
        rows = [self.tokens(story) for story in stories]
        return map_batches(
            lambda batch: coral_ratings(self.logits(batch)).tolist(),
            rows,
            key=lambda row: (len(row), row),
        )


SYSTEM = DynaOrd
