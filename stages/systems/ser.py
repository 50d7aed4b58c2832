"""Synonym Entity Recognition: tags for the homonym's WordNet senses attend to the story."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.artifacts import Artifacts
from ..core.files import write_json
from ..core.stories import Labelled, Story
from ..inputs.wordnet import Synonyms
from ..nn.batching import map_batches
from ..nn.devices import in_one_copy
from ..nn.states import Tokens
from ..nn.tokens import Span, encode_within
from .base import Record
from .neural import NeuralSystem
from .zyc import AttendingConfig, Classifier, Similarity, load_attending, two_rate_optimizer

SYN, MISC = -1, -2  # the encoder reads a negative id as a tag
LOOKED_UP = "synonyms.json"


@dataclass(frozen=True)
class Tagged:
    """One row's input: [CLS] [SYN] word … [MISC] [SEP] context [SEP] definition [SEP].

    `offsets` has the characters of each token of the context.
    """

    ids: list[int]
    context_start: int
    offsets: list[Span]
    context: str

    def __len__(self) -> int:
        return len(self.ids)


class Ser(NeuralSystem[AttendingConfig]):
    """Rates a row by how the tag that is closest to its definition attends to its story."""

    Config = AttendingConfig

    def build(self) -> nn.Module:
        """The encoder, the cross-attention with the two tags' embeddings, and the classifier."""
        config = self.config
        self.attending = load_attending(config, self.model_config, self.runtime)
        self.synonyms = Synonyms()
        words = self.attending.encoder.get_input_embeddings().weight.detach()
        self.tags = nn.Embedding(2, words.shape[1])
        nn.init.normal_(self.tags.weight, std=float(words.std()))
        # New, like the attention, so they thaw with it and train at its rate.
        self.attending.attention["tags"] = self.tags
        self.classifier = Classifier(
            self.encode, self.features, config.encoder.max_length, config.zyc, self.runtime
        )
        self.attending.classifier = self.classifier.head
        return self.attending

    def receive(self, artifacts: Artifacts) -> None:
        """Take what earlier stages made, and read the synonyms that they looked up."""
        super().receive(artifacts)
        self.synonyms.read(artifacts.synonyms)

    def save(self, folder: Path) -> None:
        """Write the weights, and the synonyms that no cache held, so loading needs no WordNet."""
        super().save(folder)
        write_json(folder / LOOKED_UP, self.synonyms.looked_up)

    def load(self, folder: Path) -> None:
        """Read the weights and the synonyms that `save` wrote."""
        super().load(folder)
        self.synonyms.read(folder / LOOKED_UP)

    def encode(self, stories: Sequence[Story]) -> list[Tagged]:
        """Each row's input, with its story shortened to fit."""
        limit = self.attending.reader.fitting(self.config.encoder.max_length)
        return [encode_within(story, limit, self._encode_whole, len) for story in stories]

    def _encode_whole(self, story: Story) -> Tagged:
        tagged_synonyms = []
        for synonym in self.synonyms[story.homonym]:
            synonym_ids, _ = self.attending.split(synonym)
            tagged_synonyms += [SYN, *synonym_ids]
        tagged_synonyms.append(MISC)
        context_ids, offsets = self.attending.split(story.context)
        definition_ids, _ = self.attending.split(story.judged_meaning)
        ids = self.attending.joined(tagged_synonyms, context_ids, definition_ids)
        context_start = len(tagged_synonyms) + 2  # after [CLS] and a [SEP] too
        return Tagged(ids, context_start, offsets, story.context)

    def chosen_weights(self, rows: Sequence[Tagged]) -> list[Tensor]:
        """For each row, the weights over its story of the tag that attends most to its sense."""
        encoded = self.attending.reader([Tokens.of(row.ids) for row in rows], self.tags.weight)
        on_host = [(torch.tensor(row.ids) < 0).nonzero()[:, 0] for row in rows]
        tag_positions = in_one_copy(on_host, self.runtime.device)
        tags, keys = [], []
        for row, states, positions in zip(rows, encoded, tag_positions, strict=True):
            context_end = row.context_start + len(row.offsets)
            definition = states[context_end + 1 : -1].mean(0, keepdim=True)
            keys.append(torch.cat([states[row.context_start : context_end], definition]))
            tags.append(states[positions])
        with self.runtime.fp32():  # rounding would decide between tags that are nearly tied
            weighed = self.attending.attention.weigh(tags, keys)
        chosen = []
        for weights in weighed:  # (tags, the story's tokens and then the definition)
            # Not as a number, which the host would have to wait for.
            closest_tag = weights[:, -1].argmax(0, keepdim=True)
            chosen.append(weights.index_select(0, closest_tag)[0, :-1])
        return chosen

    def features(self, rows: Sequence[Tagged]) -> Tensor:
        """The chosen tag's weights, scaled and padded with zeros: (rows, max_length)."""
        width, dropout = self.config.encoder.max_length, self.attending.attention.dropout
        # Scaled so that even attention is 1; raw weights, near 1/60, barely move the classifier.
        scaled = [dropout(weights) * (len(weights) + 1) for weights in self.chosen_weights(rows)]
        return torch.stack([F.pad(weights, (0, width - len(weights))) for weights in scaled])

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """Train the classifier, and thaw the layers below it one by one. Returns the curves."""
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
        """For the `analyse` stage: how much each row's chosen tag attends to its story's tokens."""
        self.network.eval()
        rows = self.encode(stories)
        with self.runtime.autocast():
            found = map_batches(self.chosen_weights, rows, len)
        return [
            Similarity(weights[None], row.context, row.offsets)
            for row, weights in zip(rows, found, strict=True)
        ]


SYSTEM = Ser
