"""ZYC's untrained baseline: how alike the homonym is in the story and in the example sentence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn

from ..core.homonyms import homonym_span
from ..core.stories import Labelled, Story
from ..nn.batching import map_batches
from ..nn.checkpoints import load_encoder, load_tokenizer
from ..nn.encoder import Encoder
from ..nn.states import Tokens
from ..nn.tokens import encode_within, positions_in
from .base import Record
from .neural import NeuralConfig, NeuralSystem


class Mention(NamedTuple):
    """A text's token ids, and the positions of the homonym among them."""

    ids: tuple[int, ...]
    positions: tuple[int, ...]


def rating_of(cosine: float) -> float:
    """Five times a cosine, rounded up to a whole rating from 1 to 5."""
    return float(min(max(math.ceil(5 * cosine), 1), 5))


class Naive(NeuralSystem[NeuralConfig]):
    """Compares the pretrained encoder's states of the homonym in two texts."""

    Config = NeuralConfig

    def build(self) -> nn.Module:
        """The encoder, with nothing to train."""
        self.tokenizer = load_tokenizer(self.config.encoder.checkpoint)
        model = load_encoder(self.config.encoder.checkpoint, dtype="auto")
        self.encoder = Encoder(model.requires_grad_(False), self.runtime)
        return self.encoder

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """Nothing is learned."""
        return {}

    def mention(self, story: Story) -> Mention:
        """The story's tokens, shortened to fit, and where its target sentence has the homonym."""

        def encode(shortened: Story) -> Mention:
            start, end = homonym_span(shortened.homonym, shortened.sentence)
            text = self.tokenizer(
                shortened.context, return_offsets_mapping=True, split_special_tokens=True
            )
            span = (shortened.sentence_start + start, shortened.sentence_start + end)
            positions = positions_in(text["offset_mapping"], span)
            return Mention(tuple(text["input_ids"]), tuple(positions))

        limit = self.encoder.fitting(self.config.encoder.max_length)
        return encode_within(story, limit, encode, lambda mention: len(mention.ids))

    def embed(self, mentions: Sequence[Mention]) -> Tensor:
        """The homonym's mean state in each text: (mentions, width)."""
        rows = [Tokens.of(mention.ids) for mention in mentions]
        parts = [[mention.positions] for mention in mentions]
        return self.encoder.pooled(rows, parts)[:, 0]

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """One rating per row. A row with no example sentence is compared with its definition."""
        pairs = []
        for story in stories:
            example = story.example_sentence or story.judged_meaning
            alone = Story(story.homonym, "", "", "", example, "")
            pairs.append((self.mention(story), self.mention(alone)))
        unique = sorted({mention for pair in pairs for mention in pair})
        embedded = map_batches(self.embed, unique, lambda mention: len(mention.ids))
        vectors = dict(zip(unique, embedded, strict=True))
        return [
            rating_of(F.cosine_similarity(vectors[in_story], vectors[in_example], 0).item())
            for in_story, in_example in pairs
        ]


SYSTEM = Naive
