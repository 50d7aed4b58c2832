"""A model that rates: one trained system, or a calibration or ensemble of others."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..core.errors import first_few, user_errors, warn
from ..core.manifest import Manifest
from ..core.stories import Story, rated_alone
from ..core.submission import rounded
from ..inputs.corpus import Corpus, read_corpus
from ..inputs.validation import validate
from ..stats import calibration, ensembles
from ..stats.calibration import Calibration
from ..stats.ensembles import Ensemble
from ..systems.base import System

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | Iterable[Mapping[str, Any]]"


@dataclass(frozen=True)
class Component:
    """A trained system in its folder, or a calibration or an ensemble of its `parents`."""

    name: str
    record: Manifest | Calibration | Ensemble
    folder: Path | None = None
    parents: list["Component"] = field(default_factory=list)

    @property
    def manifest(self) -> Manifest | None:
        """Its record, if it is a trained system."""
        return self.record if isinstance(self.record, Manifest) else None

    def walk(self) -> list["Component"]:
        """Itself first, and then all that it is made from, each once."""
        found = {self.name: self}
        for parent in self.parents:
            found |= {component.name: component for component in parent.walk()}
        return list(found.values())

    def manifests(self) -> list[Manifest]:
        """Of the trained systems among those."""
        return [found.manifest for found in self.walk() if found.manifest]


def read_checked(rows: object) -> Corpus:
    """A user's rows, from a path or from memory, once they have been validated."""
    corpus = read_corpus(rows)
    validate(corpus, "optional")
    return corpus


class Model:
    """What `ambistory.load` returns."""

    def __init__(self, whole: Component, open_system: Callable[[Path], System[Any]]) -> None:
        self.name, self._whole = whole.name, whole
        self._systems = {one.name: open_system(one.folder) for one in whole.walk() if one.folder}

    def __repr__(self) -> str:
        return f"<ambistory.Model {self.name}>"

    def rate(self, rows: Rows) -> list[float]:
        """One rating per row, in order. `rows` is a DataFrame, a list of dicts or a path."""
        with user_errors():
            return self.predict(read_checked(rows).stories)

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """The same, for stories that are already read and checked."""
        self._warn_of_lone_rows(stories)
        places, done = [str(row) for row in range(len(stories))], {}

        def ratings(component: Component) -> list[float]:
            if component.name not in done:
                record, parents = component.record, list(map(ratings, component.parents))
                if isinstance(record, Calibration):
                    found = calibration.apply(record, parents[0])
                elif isinstance(record, Ensemble):
                    found = ensembles.apply(list(record.weights.values()), parents)
                else:
                    found = self._systems[component.name].predict(stories)
                done[component.name] = rounded(found, places)  # at each step, as the pipeline does
            return done[component.name]

        return ratings(self._whole)

    def _warn_of_lone_rows(self, stories: Sequence[Story]) -> None:
        compares = any(manifest.reads_other_rows for manifest in self._whole.manifests())
        if compares and (alone := rated_alone(stories)):
            warn(
                f"{len(alone)} of {len(stories)} rows were rated alone, as no other sense of their"
                f" story was given, and {self.name} does better with one (rows {first_few(alone)},"
                " counting from 0)"
            )
