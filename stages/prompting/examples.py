"""Worked examples for a prompt: rows of train, with their ratings."""

import json
import random
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field, TypeAdapter
from torch import Tensor

from ..core.errors import UserError
from ..core.files import write_json
from ..core.params import Count, Strict
from ..core.stories import Labelled, Story, letters_of
from ..nn.checkpoints import loading
from .answers import SCALES


class ExamplesConfig(Strict):
    """How many examples to show, and a sentence-transformers checkpoint to choose the nearest by.

    Without one, the seed chooses, and every row is shown the same examples.
    """

    count: Count
    nearest_by: Annotated[str, Field(min_length=1)] | None = None


@dataclass(frozen=True, order=True)
class Example:
    """A row of train, and its mean rating."""

    story: Story
    rating: float

    def shown(self, scale: str) -> str:
        """As a prompt shows it, with the answer of that scale which is nearest to its rating."""
        answers, story = SCALES[scale], self.story
        answer = min(answers, key=lambda answer: abs(answers[answer] - self.rating))
        meaning = f'Meaning of "{story.homonym}": {story.judged_meaning}'
        return f"Story: {story.context}\n{meaning}\nAnswer: {answer}"


def _set_up(story: Story) -> str:
    """What a story shares with its other endings and senses, however it is spelt."""
    return letters_of(story.precontext + story.sentence)


def candidates(train: Labelled, held_out: Iterable[Story], seed: int) -> list[Example]:
    """The rows of train that share no set-up with a held-out story, in the seed's order."""
    barred = set(map(_set_up, held_out))
    examples = sorted(
        Example(story, label.average)
        for story, label in zip(train.stories, train.labels, strict=True)
        if _set_up(story) not in barred
    )
    random.Random(seed).shuffle(examples)
    return examples


@dataclass
class Examples:
    """Chooses each story's examples from a `pool`, whose order breaks ties."""

    config: ExamplesConfig
    pool: Sequence[Example]

    @cached_property
    def _embedder(self) -> Any:
        from sentence_transformers import SentenceTransformer

        assert self.config.nearest_by
        with loading(self.config.nearest_by, "sentence-transformers") as (name, revision):
            # On the CPU in fp32, so that the choice does not depend on the device.
            return SentenceTransformer(
                name, revision=revision, device="cpu", model_kwargs={"dtype": torch.float32}
            )

    def _embedded(self, stories: Sequence[Story]) -> Tensor:
        """A unit vector for each story, whatever their order: (stories, width)."""
        texts = sorted({story.context for story in stories})
        vectors = self._embedder.encode(
            texts, convert_to_tensor=True, normalize_embeddings=True, show_progress_bar=False
        )
        by_text = dict(zip(texts, vectors, strict=True))
        return torch.stack([by_text[story.context] for story in stories])

    @cached_property
    def _pool_vectors(self) -> Tensor:
        return self._embedded([example.story for example in self.pool])

    def _first_few(self, story: Story, ranked: Iterable[Example]) -> list[Example]:
        """One example from each set-up in turn, and none from the story's own."""
        chosen: list[Example] = []
        used = {_set_up(story)}
        for example in ranked:
            if (set_up := _set_up(example.story)) not in used:
                used.add(set_up)
                chosen.append(example)
            if len(chosen) == self.config.count:
                return chosen
        raise UserError(
            f"`examples.count` is {self.config.count}, but train has only {len(chosen)} other"
            " set-ups to take them from"
        )

    def of(self, stories: Sequence[Story]) -> list[list[Example]]:
        """The examples for each story. Its senses get the same ones."""
        if not (self.config.nearest_by and stories and self.pool):
            return [self._first_few(story, self.pool) for story in stories]
        chosen = []
        for story, vector in zip(stories, self._embedded(stories), strict=True):
            closeness = (self._pool_vectors * vector).sum(1)
            order = closeness.argsort(descending=True, stable=True).tolist()
            chosen.append(self._first_few(story, (self.pool[i] for i in order)))
        return chosen

    def save(self, file: Path) -> None:
        """Write the pool."""
        write_json(file, [asdict(example) for example in self.pool])


def read_pool(file: Path) -> list[Example]:
    """What `Examples.save` wrote. Raises a ValueError if it is damaged."""
    return TypeAdapter(list[Example]).validate_python(json.loads(file.read_bytes()))
