"""Synonym Entity Recognition: tags for the homonym's WordNet senses attend to the story."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.stories import Story
from ..inputs.wordnet import Synonyms
from ..nn.crossing import encode_rows
from ..nn.tokens import Span, encode_within
from .attending import AttendingConfig, AttendingSystem
from .zyc import Similarity

SYN, MISC = -1, -2


@dataclass(frozen=True)
class Tagged:
    """[CLS] [SYN] word … [MISC] [SEP] context [SEP] definition [SEP]"""

    ids: list[int]
    context_start: int
    offsets: list[Span]
    context: str

    def __len__(self) -> int:
        return len(self.ids)


class Ser(AttendingSystem[AttendingConfig, Tagged]):
    Config = AttendingConfig

    def build(self) -> nn.Module:
        network = self.build_attention()
        self.synonyms = Synonyms()
        words = self.encoder.get_input_embeddings().weight.detach()
        self.tags = nn.Embedding(2, words.shape[1])
        nn.init.normal_(self.tags.weight, std=float(words.std()))
        # New, like the attention, so they thaw with it and train at its rate.
        self.attention["tags"] = self.tags
        network["classifier"] = self.build_classifier(self.config.encoder.max_length)
        return network

    def row(self, story: Story) -> Tagged:
        tags = [i for word in self.synonyms[story.homonym] for i in (SYN, *self.split(word)[0])]
        tags.append(MISC)

        def encode(fitted: Story) -> Tagged:
            context, offsets = self.split(fitted.context)
            ids = self.joined(tags, context, self.split(fitted.judged_meaning)[0])
            return Tagged(ids, len(tags) + 2, offsets, fitted.context)

        return encode_within(story, self.config.encoder.max_length, encode, len)

    def chosen_weights(self, rows: Sequence[Tagged]) -> list[Tensor]:
        """For each row, the weights over its story of the tag that attends most to its sense."""
        states = encode_rows(self.encoder, [row.ids for row in rows], self.tags.weight)
        chosen = []
        for row, tokens in zip(rows, states.unbind(), strict=True):
            context_end = row.context_start + len(row.offsets)
            definition = tokens[context_end + 1 : len(row) - 1].mean(0, keepdim=True)
            keys = torch.cat([tokens[row.context_start : context_end], definition])
            tags = tokens[[i for i, token in enumerate(row.ids) if token < 0]]
            with self.runtime.fp32():  # rounding would decide between tags that are nearly tied
                weights = self.weigh(tags, keys)
            chosen.append(weights[weights[:, -1].argmax(), :-1])
        return chosen

    def features(self, rows: Sequence[Tagged]) -> Tensor:
        width = self.config.encoder.max_length
        # Scaled so that even attention is 1; raw weights, near 1/60, barely move the classifier.
        scaled = [self.dropout(row) * (len(row) + 1) for row in self.chosen_weights(rows)]
        return torch.stack([F.pad(row, (0, width - len(row))) for row in scaled])

    def similarity(self, rows: Sequence[Tagged]) -> list[Similarity]:
        return [
            Similarity(weights[None], row.context, row.offsets)
            for row, weights in zip(rows, self.chosen_weights(rows), strict=True)
        ]


SYSTEM = Ser
