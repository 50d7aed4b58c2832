"""Definition Cross-Attention: the definition's tokens attend to the story's."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.stories import Labelled, Story
from ..nn.architectures import architecture_of
from ..nn.distribution import xavier_linear
from ..nn.loop import Outcome, Progress, Task, Trainer, TrainingConfig
from ..nn.states import Tokens
from ..nn.thawing import Thawing
from ..nn.tokens import Span, encode_within
from .base import Record
from .zyc import AttendingConfig, Similarity, ZycSystem

HELD_OUT_PAIRS = 128
SECOND_PHASE = ("training", "thaw_every")
TextPair = tuple[str, str]


class DxaConfig(AttendingConfig):
    pretraining: TrainingConfig


@dataclass(frozen=True)
class Pair:
    """[CLS] first [SEP] second [SEP]"""

    ids: list[int]
    first: list[Span]
    second: list[Span]
    text: str
    mirrored: bool
    masked: int | None = None  # fixed for held-out pairs, and drawn anew for training ones

    def __len__(self) -> int:
        return len(self.ids)


class Dxa(ZycSystem[DxaConfig, Pair]):
    Config = DxaConfig
    steps: ClassVar = {
        "pretrain": tuple(key for key in DxaConfig.model_fields if key not in SECOND_PHASE)
    }

    def build(self) -> nn.Module:
        self.parts = self.config.network(self.model_config, self.runtime)
        self.value = self.parts.attention["value"] = xavier_linear(
            self.parts.width, self.parts.width
        )
        self.limit = self.parts.reader.fitting(self.config.encoder.max_length)
        self.parts.classifier = self.build_classifier(2 * self.parts.width)
        return self.parts

    def before_step(self) -> Thawing:
        return self.parts.thawing(self.config.thaw_every)

    def pair(self, first: str, second: str, side_limit: int | None = None) -> Pair:
        (ids, offsets), (second_ids, second_offsets) = (
            self.parts.split(first),
            self.parts.split(second),
        )
        kept = slice(side_limit)
        joined = self.parts.joined(ids[kept], second_ids[kept])
        return Pair(joined, offsets[kept], second_offsets[kept], second, first == second)

    def row(self, story: Story) -> Pair:
        return encode_within(
            story, self.limit, lambda s: self.pair(s.judged_meaning, s.context), len
        )

    def sides(self, pairs: Sequence[Pair]) -> tuple[list[Tensor], list[Tensor]]:
        rows = list(zip(pairs, self.parts.reader([Tokens.of(p.ids) for p in pairs]), strict=True))
        return (
            [states[1 : 1 + len(pair.first)] for pair, states in rows],
            [states[2 + len(pair.first) : -1] for pair, states in rows],
        )

    def attend(self, queries: Sequence[Tensor], contexts: Sequence[Tensor]) -> Tensor:
        """Every row's queries, end to end."""
        attention = self.parts.attention
        weighed = zip(attention.weigh(queries, contexts), contexts, strict=True)
        # Projecting after mixing is the same map, on far fewer rows.
        mixed = torch.cat([attention.dropout(weights) @ context for weights, context in weighed])
        attended: Tensor = self.value(mixed)
        return attended.float()

    def features(self, rows: Sequence[Pair]) -> Tensor:
        attended = self.attend(*self.sides(rows)).split([len(pair.first) for pair in rows])
        return torch.stack([torch.cat([row.amax(0), row.mean(0)]) for row in attended])

    def similarity(self, rows: Sequence[Pair]) -> list[Similarity]:
        return [
            Similarity(weights.float(), pair.text, pair.second, pair.first)
            for pair, weights in zip(
                rows, self.parts.attention.weigh(*self.sides(rows)), strict=True
            )
        ]

    def mask(self, pair: Pair) -> tuple[Pair, int, int]:
        """The pair with one token hidden, that token's place in the first side, and its id."""
        place = int(torch.randint(len(pair.first), ())) if pair.masked is None else pair.masked
        ids = list(pair.ids)
        ids[1 + place] = self.parts.special("mask", "unk")
        if pair.mirrored:  # or it could be copied from the other side
            ids[2 + len(pair.first) + place] = ids[1 + place]
        return replace(pair, ids=ids), place, pair.ids[1 + place]

    def masked_objective(self, batch: Sequence[Pair], progress: Progress) -> Outcome:
        pairs, places, answers = zip(*map(self.mask, batch), strict=True)
        firsts, seconds = self.sides(pairs)
        hidden = [first[place : place + 1] for place, first in zip(places, firsts, strict=True)]
        # The output layer is the word embeddings, as in BERT.
        words = self.parts.encoder.get_input_embeddings().weight
        logits = F.linear(self.attend(hidden, seconds), words).float()
        return Outcome(F.cross_entropy(logits, torch.tensor(answers, device=logits.device)))

    def pretrain(self, train: Sequence[TextPair], dev: Sequence[TextPair]) -> Record:
        """Phase 1: predict a masked token from its row of the cross-attention."""
        config, side_limit = self.config.pretraining, (self.limit - 3) // 2
        architecture_of(self.parts.encoder)  # refused now, not once the second phase thaws it
        chooser = random.Random(self.config.seed)
        sample = chooser.sample(dev, min(HELD_OUT_PAIRS, len(dev)))
        held_out = [self.pair(*texts, side_limit) for texts in sample]
        held_out = [replace(pair, masked=chooser.randrange(len(pair.first))) for pair in held_out]
        pairs = [self.pair(*texts, side_limit) for texts in train]
        task = Task(self.network, self.optimizer(config.learning_rate), self.masked_objective, len)
        before = self.dev_loss(task, config, held_out)
        return {"dev_loss_before": before, **self.run_training(task, config, pairs, held_out)}

    def dev_loss(self, task: Task[Pair], config: TrainingConfig, pairs: Sequence[Pair]) -> float:
        tally = Trainer(task, config, self.runtime).evaluate(pairs, Progress(0, 1, 0, 1))
        return tally.total / tally.count

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """Phase 2, from the weights that the `pretrain` stage saved."""
        if self.artifacts.pretrained:
            self.load(self.artifacts.pretrained)
        return super().fit(train, dev)


SYSTEM = Dxa
