"""Cross Context Embeddings: classify each story token's similarity to the pooled definition."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.stories import Story
from ..nn.batching import map_batches
from ..nn.checkpoints import bare_encoder, loading
from ..nn.encoder import Encoder
from ..nn.packed import Packed
from ..nn.states import Tokens
from ..nn.tokens import Span, encode_within
from .zyc import Similarity, ZycConfig, ZycSystem


@dataclass(frozen=True)
class Texts:
    definition: str
    context: str
    offsets: list[Span]
    cached: Tensor | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.offsets)


class Cce(ZycSystem[ZycConfig, Texts]):
    Config = ZycConfig

    def build(self) -> nn.Module:
        from sentence_transformers import SentenceTransformer

        config = self.config
        with loading(config.encoder.checkpoint, "sentence-transformers") as (name, revision):
            self.encoder: Any = SentenceTransformer(
                name, revision=revision, device="cpu", model_kwargs={"dtype": torch.float32}
            )
        for module in self.encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = config.encoder_dropout
        self.frozen = config.encoder_learning_rate == 0
        self.encoder.requires_grad_(not self.frozen)
        model = bare_encoder(self.encoder[0].auto_model)
        self.reader = Encoder(model, self.runtime, config.encoder_dropout)
        self.encoder.max_seq_length = self.reader.fitting(config.encoder.max_length)
        head = self.build_classifier(config.encoder.max_length)
        return nn.ModuleDict({"encoder": self.encoder, "reader": self.reader, "classifier": head})

    def row(self, story: Story) -> Texts:
        def encode(fitted: Story) -> Texts:
            tokens = self.encoder.tokenizer(fitted.context, return_offsets_mapping=True)
            return Texts(fitted.judged_meaning, fitted.context, tokens["offset_mapping"])

        return encode_within(story, self.encoder.max_seq_length, encode, len)

    def embed(self, texts: Sequence[str], output: str) -> Tensor:
        """sentence-transformers tokenizes and pools, on either side of our encoder."""
        inputs = self.encoder.preprocess(list(texts))
        lines = zip(inputs["input_ids"], inputs["attention_mask"].bool(), strict=True)
        packed = Packed([Tokens.of(ids[real].tolist()) for ids, real in lines], self.runtime.device)
        states = packed.grid(self.reader.states(packed))
        features = {"token_embeddings": states, "attention_mask": packed.real.long()}
        with self.runtime.fp32():
            for module in list(self.encoder)[1:]:
                features = module(features)
        return features[output]

    def compare(self, rows: Sequence[Texts], definitions: Sequence[Tensor]) -> list[Tensor]:
        """Each real token's dot product with its row's definition. Shared stories run once."""
        contexts = list(dict.fromkeys(row.context for row in rows))
        tokens = dict(zip(contexts, self.embed(contexts, "token_embeddings"), strict=True))
        with self.runtime.fp32():
            return [
                tokens[row.context][: len(row)] @ definition
                for row, definition in zip(rows, definitions, strict=True)
            ]

    def rows(self, stories: Sequence[Story]) -> list[Texts]:
        """A frozen encoder's similarities never change, so they are computed here, once."""
        rows = super().rows(stories)
        if not self.frozen:
            return rows
        self.encoder.eval()
        unique = sorted({row.definition for row in rows})
        pooled = map_batches(lambda texts: self.embed(texts, "sentence_embedding"), unique, len)
        definitions = dict(zip(unique, pooled, strict=True))
        compared = map_batches(
            lambda batch: self.compare(batch, [definitions[row.definition] for row in batch]),
            rows,
            key=lambda row: (len(row), row.context),
            size=32,
        )
        return [replace(row, cached=found) for row, found in zip(rows, compared, strict=True)]

    def token_similarities(self, rows: Sequence[Texts]) -> list[Tensor]:
        if self.frozen:
            return [row.cached for row in rows if row.cached is not None]
        pooled = self.embed([row.definition for row in rows], "sentence_embedding")
        return self.compare(rows, list(pooled))

    def features(self, rows: Sequence[Texts]) -> Tensor:
        width = self.config.encoder.max_length
        return torch.stack([F.pad(s, (0, width - len(s))) for s in self.token_similarities(rows)])

    def similarity(self, rows: Sequence[Texts]) -> list[Similarity]:
        return [
            Similarity(weights[None], row.context, row.offsets)
            for row, weights in zip(rows, self.token_similarities(rows), strict=True)
        ]


SYSTEM = Cce
