"""ZYC's untrained baseline: how alike the homonym is in the story and in the example sentence."""

import math
from collections.abc import Sequence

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

# A text's token ids, and the positions to average.
Mention = tuple[tuple[int, ...], tuple[int, ...]]


def rating_of(cosine: float) -> float:
    return float(min(max(math.ceil(5 * cosine), 1), 5))


class Naive(NeuralSystem[NeuralConfig]):
    Config = NeuralConfig

    def build(self) -> nn.Module:
        self.tokenizer = load_tokenizer(self.config.encoder.checkpoint)
        model = load_encoder(self.config.encoder.checkpoint, dtype="auto")
        self.encoder = Encoder(model.requires_grad_(False), self.runtime)
        return self.encoder

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        return {}

    def mention(self, story: Story) -> Mention:
        def encode(fitted: Story) -> Mention:
            start, end = homonym_span(fitted.homonym, fitted.sentence)
            text = self.tokenizer(
                fitted.context, return_offsets_mapping=True, split_special_tokens=True
            )
            span = (fitted.sentence_start + start, fitted.sentence_start + end)
            return tuple(text["input_ids"]), tuple(positions_in(text["offset_mapping"], span))

        limit = self.encoder.fitting(self.config.encoder.max_length)
        return encode_within(story, limit, encode, lambda m: len(m[0]))

    def embed(self, mentions: Sequence[Mention]) -> Tensor:
        rows = [Tokens.of(ids) for ids, _ in mentions]
        return self.encoder.pooled(rows, [[at] for _, at in mentions])[:, 0]

    def predict(self, stories: Sequence[Story]) -> list[float]:
        pairs = []
        for story in stories:
            example = story.example_sentence or story.judged_meaning
            alone = Story(story.homonym, "", "", "", example, "")
            pairs.append((self.mention(story), self.mention(alone)))
        unique = sorted({mention for pair in pairs for mention in pair})
        embedded = map_batches(self.embed, unique, lambda mention: len(mention[0]))
        vectors = dict(zip(unique, embedded, strict=True))
        return [rating_of(F.cosine_similarity(vectors[a], vectors[b], 0).item()) for a, b in pairs]


SYSTEM = Naive
