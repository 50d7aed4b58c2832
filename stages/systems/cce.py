"""Cross Context Embeddings: classify each story token's similarity to the pooled definition."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.stories import Labelled, Story
from ..nn.batching import map_batches
from ..nn.checkpoints import bare_encoder, loading
from ..nn.encoder import Encoder
from ..nn.packed import Packed
from ..nn.states import Tokens
from ..nn.tokens import Span, encode_within
from .base import Record
from .neural import NeuralSystem
from .zyc import Classifier, Similarity, ZycConfig, two_rate_optimizer


@dataclass(frozen=True)
class Texts:
    """One row's two texts, with the characters of each token of its story."""

    definition: str
    context: str
    offsets: list[Span]
    cached: Tensor | None = field(default=None, repr=False)  # a frozen encoder's similarities

    def __len__(self) -> int:
        return len(self.offsets)


class Cce(NeuralSystem[ZycConfig]):
    """A sentence-transformers model reads the story and the definition apart.

    At an `encoder_learning_rate` of 0 that model is frozen, and only the classifier trains.
    """

    Config = ZycConfig

    def build(self) -> nn.Module:
        """The sentence-transformers model, our faster `reader` of it, and the classifier."""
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
        self.classifier = Classifier(
            self.encode, self.features, config.encoder.max_length, config.zyc, self.runtime
        )
        return nn.ModuleDict(
            {"encoder": self.encoder, "reader": self.reader, "classifier": self.classifier.head}
        )

    def encode(self, stories: Sequence[Story]) -> list[Texts]:
        """Each row's texts, shortened to fit, and its similarities if the encoder is frozen."""
        limit = self.encoder.max_seq_length
        rows = [encode_within(story, limit, self._encode_whole, len) for story in stories]
        return self._with_similarities(rows) if self.frozen else rows

    def _encode_whole(self, story: Story) -> Texts:
        tokens = self.encoder.tokenizer(story.context, return_offsets_mapping=True)
        return Texts(story.judged_meaning, story.context, tokens["offset_mapping"])

    def _with_similarities(self, rows: Sequence[Texts]) -> list[Texts]:
        """A frozen encoder's similarities never change, so they are computed here, once."""
        self.encoder.eval()
        unique = sorted({row.definition for row in rows})
        pooled = map_batches(lambda texts: self.embed(texts, "sentence_embedding"), unique, len)
        definitions = dict(zip(unique, pooled, strict=True))

        def compare(batch: Sequence[Texts]) -> list[Tensor]:
            return self.compare(batch, [definitions[row.definition] for row in batch])

        # A story's rows sort together, so that a batch runs it once.
        compared = map_batches(compare, rows, key=lambda row: (len(row), row.context), size=32)
        return [replace(row, cached=found) for row, found in zip(rows, compared, strict=True)]

    def embed(self, texts: Sequence[str], output: str) -> Tensor:
        """The `sentence_embedding` (texts, width) or `token_embeddings` (texts, tokens, width).

        sentence-transformers tokenizes and pools, on either side of our encoder.
        """
        inputs = self.encoder.preprocess(list(texts))
        padded = zip(inputs["input_ids"], inputs["attention_mask"].bool(), strict=True)
        tokens = [Tokens.of(ids[real].tolist()) for ids, real in padded]
        packed = Packed(tokens, self.runtime.device)
        states = packed.grid(self.reader.states(packed))
        features = {"token_embeddings": states, "attention_mask": packed.real.long()}
        with self.runtime.fp32():
            for module in list(self.encoder)[1:]:
                features = module(features)
        return features[output]

    def compare(self, rows: Sequence[Texts], definitions: Sequence[Tensor]) -> list[Tensor]:
        """Each story token's dot product with its row's definition. Shared stories run once."""
        contexts = list(dict.fromkeys(row.context for row in rows))
        tokens = dict(zip(contexts, self.embed(contexts, "token_embeddings"), strict=True))
        with self.runtime.fp32():
            return [
                tokens[row.context][: len(row)] @ definition
                for row, definition in zip(rows, definitions, strict=True)
            ]

    def token_similarities(self, rows: Sequence[Texts]) -> list[Tensor]:
        """For each row, how alike each token of its story is to its definition: (tokens,)."""
        if self.frozen:
            return [row.cached for row in rows if row.cached is not None]
        pooled = self.embed([row.definition for row in rows], "sentence_embedding")
        return self.compare(rows, list(pooled))

    def features(self, rows: Sequence[Texts]) -> Tensor:
        """The similarities, padded with zeros: (rows, max_length)."""
        width = self.config.encoder.max_length
        similarities = self.token_similarities(rows)
        return torch.stack([F.pad(row, (0, width - len(row))) for row in similarities])

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """Train the classifier, and the encoder unless it is frozen. Returns the curves."""
        training, examples = self.config.training, self.classifier.examples
        optimizer = two_rate_optimizer(self.trained, self.config, training.learning_rate)
        task = self.classifier.task(self.network, optimizer)
        return self.run_training(task, training, examples(train), examples(dev))

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """Each row's expected rating."""
        self.network.eval()
        return self.classifier.predict(stories)

    def similarities(self, stories: Sequence[Story]) -> list[Similarity]:
        """For the `analyse` stage: each story token's similarity to its row's definition."""
        self.network.eval()
        with self.runtime.autocast():
            rows = self.encode(stories)
            found = map_batches(self.token_similarities, rows, len)
        return [
            Similarity(weights[None], row.context, row.offsets)
            for row, weights in zip(rows, found, strict=True)
        ]


SYSTEM = Cce
