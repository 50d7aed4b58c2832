"""Rows as systems see them: a story and a sense, with the label kept apart."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq


@dataclass(frozen=True, order=True)
class Story:
    """One sense to rate in one story. It has no label and no id, so neither can leak."""

    homonym: str
    judged_meaning: str
    example_sentence: str
    precontext: str
    sentence: str
    ending: str

    @property
    def context(self) -> str:
        """The story as one text."""
        return " ".join(part for part in (self.precontext, self.sentence, self.ending) if part)

    @property
    def sentence_start(self) -> int:
        """Where the target sentence begins in `context`."""
        return len(self.precontext) + 1 if self.precontext else 0


class Label(NamedTuple):
    """The mean and sample standard deviation of a row's human ratings."""

    average: float
    stdev: float


@dataclass(frozen=True)
class Labelled:
    """Stories, and the human rating of each."""

    stories: list[Story]
    labels: list[Label]


TEXT_FIELDS = [field.name for field in fields(Story)]


def _without_sense(story: Story) -> Story:
    return replace(story, judged_meaning="", example_sentence="")


def contests(stories: Sequence[Story]) -> list[list[int]]:
    """The positions of each story's rows, ordered by their text alone. See `spelt_alike`."""
    groups = defaultdict(list)
    for i in sorted(range(len(stories)), key=stories.__getitem__):
        groups[_without_sense(stories[i])].append(i)
    return [groups[story] for story in sorted(groups)]


def letters_of(text: str) -> str:
    """What stays the same whatever a text's case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold())


def _fullness(story: Story) -> tuple[int, bool, int]:
    """The likeliest spelling has its punctuation, the sentence's own homonym, and its capitals."""
    capitals = sum(character.isupper() for character in story.context)
    return len(story.context), story.homonym in story.sentence, capitals


def spelt_alike(stories: Sequence[Story]) -> list[Story]:
    """The rows, with one spelling for a story whose senses differ in case or punctuation.

    Spellings that each rate the same sense were written to be compared, and stay as they are.
    """
    senses: dict[Story, set[str]] = defaultdict(set)
    for story in stories:
        senses[_without_sense(story)].add(story.judged_meaning)
    spellings = defaultdict(list)
    for story in sorted(senses):
        parts = (story.homonym, story.precontext, story.sentence, story.ending)
        spellings[tuple(map(letters_of, parts))].append(story)
    chosen = {}
    for alike in spellings.values():
        rated = [sense for spelling in alike for sense in senses[spelling]]
        if len(rated) == len(set(rated)):
            chosen.update(dict.fromkeys(alike, max(alike, key=_fullness)))
    return [
        replace(
            chosen.get(_without_sense(story), story),
            judged_meaning=story.judged_meaning,
            example_sentence=story.example_sentence,
        )
        for story in stories
    ]


def rated_alone(stories: Sequence[Story]) -> list[int]:
    """The positions of the rows whose story has no other sense among these."""
    alone = []
    for group in contests(spelt_alike(stories)):
        if len({stories[i].judged_meaning for i in group}) == 1:
            alone += group
    return sorted(alone)


def read_columns(path: Path, *columns: str) -> list[dict[str, Any]]:
    """Some columns of a prepared table, by row."""
    # Not `read_table`, which imports pandas.
    return pq.ParquetFile(path).read(list(columns)).to_pylist()


def read_ids(path: Path) -> list[str]:
    """A prepared table's ids."""
    return [row["id"] for row in read_columns(path, "id")]


def read_stories(path: Path) -> list[Story]:
    """A prepared table's stories."""
    return [Story(**row) for row in read_columns(path, *TEXT_FIELDS)]


def read_labels(path: Path) -> list[Label]:
    """A prepared table's human ratings."""
    return [Label(**row) for row in read_columns(path, *Label._fields)]


def read_labelled(path: Path) -> Labelled:
    """A prepared table's stories, with their human ratings."""
    return Labelled(read_stories(path), read_labels(path))


def data_hash(train: Labelled, dev: Labelled) -> str:
    """Of all that training reads, whichever file format held it."""
    return hashlib.sha256(repr((train, dev)).encode()).hexdigest()
