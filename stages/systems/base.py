"""What the pipeline asks of a system."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..core.params import Strict
from ..core.stories import Labelled, Story

C = TypeVar("C", bound=Strict)
Record = dict[str, Any]


class System(ABC, Generic[C]):
    """A strict config model, plus `fit`, `predict`, `save` and `load`."""

    Config: type[C]

    def __init__(self, name: str, config: C) -> None:
        self.name = name
        self.config = config

    @abstractmethod
    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """Learn from train, choosing on dev. What it returns goes into the run's record."""

    @abstractmethod
    def predict(self, stories: Sequence[Story]) -> list[float]:
        """One rating per story, in order."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write what was trained into an existing folder, as safetensors or JSON."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Read what `save` wrote."""

    def provenance(self) -> Record:
        """Facts that the settings leave open, such as what `auto` meant."""
        return {}
