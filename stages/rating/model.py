"""A model that rates: one trained system, or a calibration or ensemble of others."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..core.errors import first_few, user_errors, warn
from ..core.stories import Story, rated_alone
from ..core.submission import rounded
from ..inputs.corpus import Corpus, read_corpus
from ..inputs.validation import validate
from ..results import calibration, ensembles
from ..systems.base import Record, System

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | Iterable[Mapping[str, Any]]"


@dataclass(frozen=True)
class Part:
    """A trained system's folder, or else the `calibration` or `weights` in its record."""

    record: Record
    folder: Path | None = None
    parents: list["Part"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.record["name"])

    def walk(self) -> Iterator["Part"]:
        """Itself first, and each part once."""
        found = {self.name: self} | {p.name: p for parent in self.parents for p in parent.walk()}
        return iter(found.values())


def read_stories(rows: object) -> Corpus:
    corpus = read_corpus(rows)
    validate(corpus, "optional")
    return corpus


class Model:
    """What `ambistory.load` returns."""

    def __init__(self, part: Part, open_system: Callable[[Path], System[Any]]) -> None:
        self.name, self._part = part.name, part
        self._systems = {p.name: open_system(p.folder) for p in part.walk() if p.folder}

    def __repr__(self) -> str:
        return f"<ambistory.Model {self.name}>"

    def rate(self, rows: Rows) -> list[float]:
        """One rating per row, in order. `rows` is a DataFrame, a list of dicts or a path."""
        with user_errors():
            return self.predict(read_stories(rows).stories)

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """The same, for stories that are already read and checked."""
        self._warn_of_lone_rows(stories)
        places, done = [str(row) for row in range(len(stories))], {}

        def ratings(part: Part) -> list[float]:
            if part.name not in done:
                parents = [ratings(parent) for parent in part.parents]
                if part.folder:
                    found = self._systems[part.name].predict(stories)
                elif "calibration" in part.record:
                    found = calibration.apply(part.record["calibration"], parents[0])
                else:
                    found = ensembles.apply(list(part.record["weights"].values()), parents)
                done[part.name] = rounded(found, places)  # at each step, as the pipeline does
            return done[part.name]

        return ratings(self._part)

    def _warn_of_lone_rows(self, stories: Sequence[Story]) -> None:
        compares = any(part.record.get("reads_other_rows") for part in self._part.walk())
        if compares and (alone := rated_alone(stories)):
            warn(
                f"{len(alone)} of {len(stories)} rows were rated alone, as no other sense of their"
                f" story was given, and {self.name} does better with one (rows {first_few(alone)},"
                " counting from 0)"
            )
