"""Synonym Entity Recognition: tags for the homonym's WordNet senses attend to the story."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.artifacts import Artifacts
from ..core.files import write_json
from ..core.stories import Story
from ..inputs.wordnet import Synonyms
from ..nn.states import Tokens
from ..nn.thawing import Thawing
from ..nn.tokens import Span, encode_within
from .zyc import AttendingConfig, Similarity, ZycSystem

SYN, MISC = -1, -2
LOOKED_UP = "synonyms.json"


@dataclass(frozen=True)
class Tagged:
    """[CLS] [SYN] word … [MISC] [SEP] context [SEP] definition [SEP]"""

    ids: list[int]
    context_start: int
    offsets: list[Span]
    context: str

    def __len__(self) -> int:
        return len(self.ids)


class Ser(ZycSystem[AttendingConfig, Tagged]):
    Config = AttendingConfig

    def build(self) -> nn.Module:
        self.parts = self.config.network(self.model_config, self.runtime)
        self.synonyms = Synonyms()
        words = self.parts.encoder.get_input_embeddings().weight.detach()
        self.tags = nn.Embedding(2, words.shape[1])
        nn.init.normal_(self.tags.weight, std=float(words.std()))
        # New, like the attention, so they thaw with it and train at its rate.
        self.parts.attention["tags"] = self.tags
        self.parts.classifier = self.build_classifier(self.config.encoder.max_length)
        return self.parts

    def before_step(self) -> Thawing:
        return self.parts.thawing(self.config.thaw_every)

    def receive(self, artifacts: Artifacts) -> None:
        super().receive(artifacts)
        self.synonyms.read(artifacts.synonyms)

    def save(self, folder: Path) -> None:
        """With the synonyms that no cache held, so that loading needs no WordNet."""
        super().save(folder)
        write_json(folder / LOOKED_UP, self.synonyms.looked_up)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.synonyms.read(folder / LOOKED_UP)

    def row(self, story: Story) -> Tagged:
        tags = [
            i for word in self.synonyms[story.homonym] for i in (SYN, *self.parts.split(word)[0])
        ]
        tags.append(MISC)

        def encode(fitted: Story) -> Tagged:
            context, offsets = self.parts.split(fitted.context)
            ids = self.parts.joined(tags, context, self.parts.split(fitted.judged_meaning)[0])
            return Tagged(ids, len(tags) + 2, offsets, fitted.context)

        limit = self.parts.reader.fitting(self.config.encoder.max_length)
        return encode_within(story, limit, encode, len)

    def chosen_weights(self, rows: Sequence[Tagged]) -> list[Tensor]:
        """For each row, the weights over its story of the tag that attends most to its sense."""
        states = self.parts.reader([Tokens.of(row.ids) for row in rows], self.tags.weight)
        tags, keys = [], []
        for row, tokens in zip(rows, states, strict=True):
            context_end = row.context_start + len(row.offsets)
            definition = tokens[context_end + 1 : -1].mean(0, keepdim=True)
            keys.append(torch.cat([tokens[row.context_start : context_end], definition]))
            tags.append(tokens[[i for i, token in enumerate(row.ids) if token < 0]])
        with self.runtime.fp32():  # rounding would decide between tags that are nearly tied
            weighed = self.parts.attention.weigh(tags, keys)
        return [weights[weights[:, -1].argmax(), :-1] for weights in weighed]

    def features(self, rows: Sequence[Tagged]) -> Tensor:
        width = self.config.encoder.max_length
        # Scaled so that even attention is 1; raw weights, near 1/60, barely move the classifier.
        scaled = [
            self.parts.attention.dropout(row) * (len(row) + 1) for row in self.chosen_weights(rows)
        ]
        return torch.stack([F.pad(row, (0, width - len(row))) for row in scaled])

    def similarity(self, rows: Sequence[Tagged]) -> list[Similarity]:
        return [
            Similarity(weights[None], row.context, row.offsets)
            for row, weights in zip(rows, self.chosen_weights(rows), strict=True)
        ]


SYSTEM = Ser
