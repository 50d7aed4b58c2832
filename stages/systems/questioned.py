"""What `flan` and `causal` share: a language model is asked whether a word has each sense."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.stories import Story
from ..nn.contests import Contests, PooledInput, RivalHead
from ..nn.lora import LoraConfig
from ..nn.states import Tokens
from ..nn.tokens import encode_within
from .adapted import AdaptedConfig, AdaptedSystem
from .base import Record

FEATURE_SCALE = 0.25


class QuestionedConfig(AdaptedConfig):
    """The `adapters` of the upper layers. `use_rivals` is as for `rival`."""

    adapters: LoraConfig
    use_rivals: bool


def head_input(vectors: Tensor, opinion: Tensor) -> Tensor:
    """A row's states, each normalised, and then the model's own answer as log-odds.

    (rows, vectors, width), (rows, 1) -> (rows, vectors · width + 1)
    """
    normalised = F.layer_norm(vectors, vectors.shape[-1:])
    return torch.cat([FEATURE_SCALE * normalised.flatten(1), opinion], 1)


Q = TypeVar("Q", bound=QuestionedConfig)


class QuestionedSystem(AdaptedSystem[Q]):
    """Rates contests between senses, from a language model's states and its own answer.

    A family writes `build`, which calls `build_head`, and `encode_whole`, `features` and `learn`.
    """

    @abstractmethod
    def encode_whole(self, story: Story) -> PooledInput:
        """One row's question, however long, with the positions of the parts that are pooled."""

    @abstractmethod
    def features(self, rows: Sequence[PooledInput]) -> Tensor:
        """Each row's `head_input`."""

    def build_head(self, vectors: int) -> RivalHead:
        """Set `contests`, and return its head, which reads so many of the encoder's states."""
        head = RivalHead(vectors * self.encoder.width, self.config.head_dropout)
        self.contests = Contests(self.encode, self.features, head, self.config.use_rivals)
        return head

    def encode(self, story: Story) -> PooledInput:
        """One row's question, with its story shortened if it would not fit."""
        limit = self.encoder.max_length
        return encode_within(story, limit, self.encode_whole, lambda row: len(row.tokens))

    def tokens(self, story: Story) -> Tokens:
        """The encoder's input for one row."""
        return self.encode(story).tokens

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """One rating per row, each against the other senses that these rows give its story."""
        self.network.eval()
        return self.contests.predict(stories, self.encoder.batching)

    def provenance(self) -> Record:
        """Also says whether a row's rating depends on other rows."""
        return super().provenance() | {"reads_other_rows": self.config.use_rivals}
