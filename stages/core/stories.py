"""Rows as systems see them: a story and a sense, with the label kept apart."""

import hashlib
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
    stories: list[Story]
    labels: list[Label]


TEXT_FIELDS = [field.name for field in fields(Story)]


def contests(stories: Sequence[Story]) -> list[list[int]]:
    """The positions of each story's rows, ordered by their text alone."""
    groups = defaultdict(list)
    for i in sorted(range(len(stories)), key=stories.__getitem__):
        groups[replace(stories[i], judged_meaning="", example_sentence="")].append(i)
    return [groups[story] for story in sorted(groups)]


def read_columns(path: Path, *columns: str) -> list[dict[str, Any]]:
    # Not `read_table`, which imports pandas.
    return pq.ParquetFile(path).read(list(columns)).to_pylist()


def read_ids(path: Path) -> list[str]:
    return [row["id"] for row in read_columns(path, "id")]


def read_stories(path: Path) -> list[Story]:
    return [Story(**row) for row in read_columns(path, *TEXT_FIELDS)]


def read_labels(path: Path) -> list[Label]:
    return [Label(**row) for row in read_columns(path, *Label._fields)]


def read_labelled(path: Path) -> Labelled:
    return Labelled(read_stories(path), read_labels(path))


def data_hash(train: Labelled, dev: Labelled) -> str:
    """Of all that training reads, whichever file format held it."""
    return hashlib.sha256(repr((train, dev)).encode()).hexdigest()
