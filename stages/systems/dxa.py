"""Definition Cross-Attention: the definition's tokens attend to the story's."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.errors import UserError
from ..core.stories import Labelled, Story
from ..nn.architectures import architecture_of
from ..nn.batching import map_batches
from ..nn.distribution import xavier_linear
from ..nn.loop import Outcome, Progress, Task, TrainingConfig
from ..nn.states import Tokens
from ..nn.tokens import Span, encode_within
from .base import Record
from .neural import WEIGHTS, NeuralSystem
from .zyc import AttendingConfig, Classifier, Similarity, load_attending, two_rate_optimizer

HELD_OUT_PAIRS = 128
SPECIAL_TOKENS = 3  # in a pair
SECOND_PHASE = ("training", "thaw_every")  # the settings that pretraining does not read
TextPair = tuple[str, str]


class DxaConfig(AttendingConfig):
    """`pretraining` holds the first phase's training settings, and `training` the second's."""

    pretraining: TrainingConfig


@dataclass(frozen=True)
class Pair:
    """Two texts as one input, [CLS] first [SEP] second [SEP], with each token's characters."""

    ids: list[int]
    first_offsets: list[Span]
    second_offsets: list[Span]
    second_text: str
    mirrored: bool  # whether both sides are the same text
    masked: int | None = None  # fixed for held-out pairs, and drawn anew for training ones

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def first_length(self) -> int:
        """How many tokens the first text has. They start at position 1."""
        return len(self.first_offsets)

    @property
    def second_start(self) -> int:
        """The position of the second text's first token."""
        return self.first_length + 2


class Dxa(NeuralSystem[DxaConfig]):
    """Pretrained to predict a masked token through its cross-attention, then trained to rate."""

    Config = DxaConfig
    steps: ClassVar = {
        "pretrain": tuple(key for key in DxaConfig.model_fields if key not in SECOND_PHASE)
    }

    def build(self) -> nn.Module:
        """The encoder, the cross-attention with its value projection, and the classifier."""
        self.attending = load_attending(self.config, self.model_config, self.runtime)
        width = self.attending.width
        self.value = xavier_linear(width, width)
        self.attending.attention["value"] = self.value
        self.max_length = self.attending.reader.fitting(self.config.encoder.max_length)
        self.classifier = Classifier(
            self.encode, self.features, 2 * width, self.config.zyc, self.runtime
        )
        self.attending.classifier = self.classifier.head
        return self.attending

    def pair(self, first: str, second: str, side_limit: int | None = None) -> Pair:
        """Two texts as one input, each cut to its first `side_limit` tokens."""
        first_ids, first_offsets = self.attending.split(first)
        second_ids, second_offsets = self.attending.split(second)
        return Pair(
            ids=self.attending.joined(first_ids[:side_limit], second_ids[:side_limit]),
            first_offsets=first_offsets[:side_limit],
            second_offsets=second_offsets[:side_limit],
            second_text=second,
            mirrored=first == second,
        )

    def encode(self, stories: Sequence[Story]) -> list[Pair]:
        """Each row's definition paired with its story, which is shortened to fit."""

        def whole(story: Story) -> Pair:
            return self.pair(story.judged_meaning, story.context)

        return [encode_within(story, self.max_length, whole, len) for story in stories]

    def sides(self, pairs: Sequence[Pair]) -> tuple[list[Tensor], list[Tensor]]:
        """The states of each pair's first text, and those of its second: (tokens, width) each."""
        encoded = self.attending.reader([Tokens.of(pair.ids) for pair in pairs])
        rows = list(zip(pairs, encoded, strict=True))
        firsts = [states[1 : 1 + pair.first_length] for pair, states in rows]
        seconds = [states[pair.second_start : -1] for pair, states in rows]
        return firsts, seconds

    def attend(self, queries: Sequence[Tensor], contexts: Sequence[Tensor]) -> Tensor:
        """What each query reads from its own row's context: (all rows' queries, width), in fp32."""
        attention = self.attending.attention
        weighed = zip(attention.weigh(queries, contexts), contexts, strict=True)
        # Projecting after mixing is the same map, on far fewer rows.
        mixed = torch.cat([attention.dropout(weights) @ context for weights, context in weighed])
        attended: Tensor = self.value(mixed)
        return attended.float()

    def features(self, pairs: Sequence[Pair]) -> Tensor:
        """The maximum and the mean of what a definition's tokens read: (rows, 2 · width)."""
        definitions, contexts = self.sides(pairs)
        by_row = self.attend(definitions, contexts).split([pair.first_length for pair in pairs])
        return torch.stack([torch.cat([row.amax(0), row.mean(0)]) for row in by_row])

    def mask(self, pair: Pair) -> tuple[Pair, int, int]:
        """The pair with one token hidden, that token's place in the first text, and its id."""
        place = int(torch.randint(pair.first_length, ())) if pair.masked is None else pair.masked
        mask_id = self.attending.special("mask", "unk")
        ids = list(pair.ids)
        ids[1 + place] = mask_id
        if pair.mirrored:  # or it could be copied from the other side
            ids[pair.second_start + place] = mask_id
        return replace(pair, ids=ids), place, pair.ids[1 + place]

    def masked_objective(self, batch: Sequence[Pair], progress: Progress) -> Outcome:
        """The cross-entropy of one hidden token in each pair, from what its place attends to."""
        pairs, places, answers = zip(*map(self.mask, batch), strict=True)
        firsts, seconds = self.sides(pairs)
        hidden = [first[place : place + 1] for place, first in zip(places, firsts, strict=True)]
        # The output layer is the word embeddings, as in BERT.
        words = self.attending.encoder.get_input_embeddings().weight
        logits = F.linear(self.attend(hidden, seconds), words).float()
        return Outcome(F.cross_entropy(logits, torch.tensor(answers, device=logits.device)))

    def pretrain(self, train: Sequence[TextPair], dev: Sequence[TextPair]) -> Record:
        """The first phase, on `masked_objective`. Returns its curves, and the loss before it."""
        architecture_of(self.attending.encoder)  # refused now, not once the second phase thaws it
        training = self.config.pretraining
        side_limit = (self.max_length - SPECIAL_TOKENS) // 2
        held_out = self._held_out(dev, side_limit)
        pairs = [self.pair(first, second, side_limit) for first, second in train]
        optimizer = two_rate_optimizer(self.trained, self.config, training.learning_rate)
        task = Task(self.network, optimizer, self.masked_objective, len)
        before = self.trainer(task, training).evaluate(held_out, Progress(0, 1, 0, 1))
        curves = self.run_training(task, training, pairs, held_out)
        return {"dev_loss_before": before.total / before.count, **curves}

    def _held_out(self, dev: Sequence[TextPair], side_limit: int) -> list[Pair]:
        """A sample whose hidden tokens are fixed, so that its losses compare between epochs."""
        chooser = random.Random(self.config.seed)
        sample = chooser.sample(dev, min(HELD_OUT_PAIRS, len(dev)))
        pairs = [self.pair(first, second, side_limit) for first, second in sample]
        return [replace(pair, masked=chooser.randrange(pair.first_length)) for pair in pairs]

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """The second phase, from the weights that `pretrain` left. Returns its curves."""
        pretrained = self.artifacts.pretrained
        if not pretrained or not (pretrained / WEIGHTS).is_file():
            raise UserError(
                f"{self.name} starts from its pretraining, but was given no weights from it"
            )
        self.load(pretrained)
        training, examples = self.config.training, self.classifier.examples
        optimizer = two_rate_optimizer(self.trained, self.config, training.learning_rate)
        thawing = self.attending.thawing(self.config.thaw_every)
        task = self.classifier.task(self.network, optimizer, before_step=thawing)
        return self.run_training(task, training, examples(train), examples(dev))

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """Each row's expected rating."""
        self.network.eval()
        return self.classifier.predict(stories)

    def similarities(self, stories: Sequence[Story]) -> list[Similarity]:
        """For the `analyse` stage: how much each token of a definition attends to its story's."""

        def weigh(batch: Sequence[Pair]) -> list[Tensor]:
            definitions, contexts = self.sides(batch)
            return self.attending.attention.weigh(definitions, contexts)

        self.network.eval()
        pairs = self.encode(stories)
        with self.runtime.autocast():
            found = map_batches(weigh, pairs, len)
        return [
            Similarity(weights.float(), pair.second_text, pair.second_offsets, pair.first_offsets)
            for pair, weights in zip(pairs, found, strict=True)
        ]


SYSTEM = Dxa
