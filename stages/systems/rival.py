"""Our own system: it rates each sense against the competing senses of the same story."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from ..core.homonyms import homonym_span
from ..core.stories import Label, Labelled, Story
from ..nn.batching import INFERENCE_BATCH, map_batches
from ..nn.loop import Outcome, Progress, Task
from ..nn.lora import LoraConfig
from ..nn.ordinal import CoralHead, coral_ratings, hybrid_loss
from ..nn.states import Tokens
from ..nn.tokens import encode_within, tokens_in
from .adapted import AdaptedConfig, AdaptedSystem
from .base import Record

REGRESSION_WEIGHT = 0.25
OPENING = 'Here "'
POOLED_PARTS = 4


class RivalConfig(AdaptedConfig):
    adapters: LoraConfig
    use_rivals: bool


@dataclass(frozen=True, order=True)
class Row:
    """[CLS] story [SEP] claim [SEP], and the positions of each part that is pooled."""

    tokens: Tokens
    parts: list[list[int]]


@dataclass(frozen=True)
class Contest:
    """The senses that are rated in one story."""

    rows: list[Row]
    senses: list[str]
    labels: list[Label]


def contests(stories: Sequence[Story]) -> list[list[int]]:
    """The positions of each story's rows, ordered by their text alone."""
    groups = defaultdict(list)
    for i in sorted(range(len(stories)), key=stories.__getitem__):
        groups[replace(stories[i], judged_meaning="", example_sentence="")].append(i)
    return [groups[story] for story in sorted(groups)]


class RivalHead(nn.Module):
    """Two CORAL heads: one reads a sense alone, and one also its difference from its rivals."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.alone = CoralHead(width)
        self.against = CoralHead(2 * width)
        # Wide random heads would start far from the middle of the scale.
        nn.init.zeros_(self.alone.shared.weight)
        nn.init.zeros_(self.against.shared.weight)

    def forward(self, features: Tensor, rivals: Tensor) -> tuple[Tensor, Tensor]:
        """(rows, width) and a (rows, rows) 0/1 matrix -> logits alone, and logits to answer by."""
        count = rivals.sum(1, keepdim=True)
        difference = features - rivals @ features / count.clamp(min=1)
        alone = self.alone(self.dropout(features))
        against = self.against(self.dropout(torch.cat([features, difference], 1)))
        return alone, torch.where(count > 0, against, alone)


class Rival(AdaptedSystem[RivalConfig]):
    Config = RivalConfig

    def build(self) -> nn.Module:
        encoder = self.build_encoder(self.config.adapters)
        self.head = RivalHead(POOLED_PARTS * encoder.width, self.config.head_dropout)
        return nn.ModuleDict({"encoder": encoder, "head": self.head})

    def encode(self, story: Story) -> Row:
        claim = f'{OPENING}{story.homonym}" means {story.judged_meaning}'
        claim += f", as in: {story.example_sentence}" if story.example_sentence else "."
        pair = self.tokenizer(
            story.context,
            claim,
            split_special_tokens=True,
            return_token_type_ids=True,
            return_offsets_mapping=True,
        )
        offsets, sides = pair["offset_mapping"], pair.sequence_ids()

        def positions(side: int, start: int, end: int) -> list[int]:
            # A word of characters that the tokenizer drops has no token of its own.
            return [i for i in tokens_in(offsets, (start, end)) if sides[i] == side] or [0]

        start, end = homonym_span(story.homonym, story.sentence)
        parts = [
            [0],
            positions(1, 0, len(claim)),
            positions(0, story.sentence_start + start, story.sentence_start + end),
            positions(1, len(OPENING), len(OPENING) + len(story.homonym)),
        ]
        return Row(Tokens(tuple(pair["input_ids"]), tuple(pair["token_type_ids"])), parts)

    def row(self, story: Story) -> Row:
        limit = self.config.encoder.max_length
        return encode_within(story, limit, self.encode, lambda row: len(row.tokens))

    def tokens(self, story: Story) -> Tokens:
        return self.row(story).tokens

    def logits(self, batch: Sequence[Contest]) -> tuple[Tensor, Tensor]:
        rows = [row for contest in batch for row in contest.rows]
        senses = [(i, sense) for i, contest in enumerate(batch) for sense in contest.senses]
        rivals = [
            [self.config.use_rivals and i == j and sense != other for j, other in senses]
            for i, sense in senses
        ]
        features = [
            torch.cat([states[part].mean(0) for part in row.parts])
            for row, states in zip(rows, self.encoder([row.tokens for row in rows]), strict=True)
        ]
        with self.runtime.fp32():
            return self.head(torch.stack(features), features[0].new_tensor(rivals))

    def objective(self, batch: Sequence[Contest], progress: Progress) -> Outcome:
        alone, answer = self.logits(batch)
        labels = [label for contest in batch for label in contest.labels]
        ratings = answer.new_tensor([label.average for label in labels] * 2)
        loss = hybrid_loss(torch.cat([alone, answer]), ratings, 1, REGRESSION_WEIGHT, "mse")
        return Outcome(loss, coral_ratings(answer).tolist(), labels)

    def examples(self, stories: Sequence[Story], labels: Sequence[Label] = ()) -> list[Contest]:
        return [
            Contest(
                [self.row(stories[i]) for i in group],
                [stories[i].judged_meaning for i in group],
                [labels[i] for i in group] if labels else [],
            )
            for group in contests(stories)
        ]

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        return self.run_training(
            Task(self.network, self.optimizer(), self.objective),
            self.config.training,
            self.examples(train.stories, train.labels),
            self.examples(dev.stories, dev.labels),
        )

    def predict(self, stories: Sequence[Story]) -> list[float]:
        def rate(batch: Sequence[Contest]) -> list[list[float]]:
            ratings = coral_ratings(self.logits(batch)[1])
            return [part.tolist() for part in ratings.split([len(c.rows) for c in batch])]

        self.network.eval()
        rated = map_batches(rate, self.examples(stories), lambda c: c.rows, INFERENCE_BATCH // 2)
        by_position = {
            i: rating
            for group, ratings in zip(contests(stories), rated, strict=True)
            for i, rating in zip(group, ratings, strict=True)
        }
        return [by_position[i] for i in range(len(stories))]

    def provenance(self) -> Record:
        return {**super().provenance(), "reads_other_rows": self.config.use_rivals}


SYSTEM = Rival
