"""The rows that a rehearsal trains on and rates, written where the stages read them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ..core.files import write_json
from ..inputs.table import write_table
from ..pair import SCHEMA as PAIRS
from ..pair import crossed_pairs
from ..systems.probes import PROBES
from ..workspace import paths

DEV_ROWS = 36
LONG_TEXT = " ".join(f"Day {number} passed." for number in range(300))


def _numbered(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(id=[str(number) for number in range(len(rows))])


def _odd_rows(pair: pd.DataFrame) -> pd.DataFrame:
    """Shapes that the corpus lacks, and that a saved model meets in a user's stories."""
    return pd.concat(
        [
            pair.assign(precontext=LONG_TEXT),
            pair.assign(ending=LONG_TEXT),
            pair.assign(precontext="", ending="", example_sentence=""),
            pair[:1].assign(ending="It has one sense."),
            pair.assign(ending="It has three senses."),
            pair[:1].assign(ending="It has three senses.", judged_meaning="something else"),
        ]
    )


@dataclass(frozen=True)
class RehearsalData:
    """The rows of a rehearsal. Test lends its text, and none of its ratings."""

    train: pd.DataFrame
    dev: pd.DataFrame
    every_story: pd.DataFrame
    synonyms: dict[str, list[str]]

    @classmethod
    def of(cls, root: Path) -> Self:
        """From a workspace's prepared splits."""
        train, dev, test = (pd.read_parquet(root / paths.prepared(s)) for s in paths.SPLITS)
        # A side with fewer probes meets the others here, so that both read the same rows.
        probes = pd.DataFrame(map(vars, PROBES))
        stories = pd.concat([train, dev, test, _odd_rows(train[:2]), probes])
        stories = _numbered(stories).assign(choices=None, average=None, stdev=None)
        # Every word is in the cache, so that neither side needs WordNet.
        synonyms: dict[str, list[str]] = {word: [] for word in stories["homonym"]}
        if (root / paths.SYNONYMS).is_file():
            synonyms |= json.loads((root / paths.SYNONYMS).read_bytes())
        return cls(train, dev, stories, synonyms)

    def _train_rows(self, count: int) -> pd.DataFrame:
        """Train's first rows, reworded so that none is also rated as test, and again if too few."""
        rounds = range(1, math.ceil(count / len(self.train)) + 1)
        copies = [
            self.train.assign(precontext="Again. " * n + self.train["precontext"]) for n in rounds
        ]
        return _numbered(pd.concat(copies)[:count])

    def write(self, folder: Path, rows: int) -> None:
        """Fill a side's data/ with that many rows to train on, and every story as test.

        Dev is a part of train, so that later epochs tend to be the better ones.
        """
        train = self._train_rows(rows)
        write_table(folder / paths.prepared("train"), train)
        write_table(folder / paths.prepared("dev"), train[:DEV_ROWS])
        write_table(folder / paths.prepared("test"), self.every_story)
        write_json(folder / paths.SYNONYMS, self.synonyms)
        pairs = crossed_pairs(train)[:rows]
        write_table(folder / paths.pairs("train"), pairs, PAIRS)
        write_table(folder / paths.pairs("dev"), pairs[:DEV_ROWS], PAIRS)
        # In the shape of SemCor's contests, which need not be downloaded.
        write_table(folder / paths.SENSES, train.assign(precontext="", ending=""))

    def drop_test(self, folder: Path) -> None:
        """For takes that only train, where freezing every story would be a waste."""
        write_table(folder / paths.prepared("test"), self.every_story[:2])

    def favour(self, folder: Path, ratings: Sequence[float]) -> None:
        """Label dev so that these ratings of it are the best that any epoch can give."""
        dev = pd.read_parquet(folder / paths.prepared("dev"))
        dev = dev.assign(average=np.clip(ratings, 1, 5), stdev=0.0, choices=None)
        write_table(folder / paths.prepared("dev"), dev)

    def write_real_dev(self, folder: Path) -> None:
        """Put the corpus's own dev in a side, for a saved model to rate."""
        write_table(folder / paths.prepared("dev"), self.dev)
