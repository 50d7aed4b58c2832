"""What the pipeline asks of a system."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from ..core.artifacts import Artifacts
from ..core.params import Strict
from ..core.stories import Labelled, Story

C = TypeVar("C", bound=Strict)
# Whatever a system wants kept with its model, as JSON.
Record = dict[str, Any]
# Each costly stage that comes before training, with the settings that it reads.
Steps = dict[str, tuple[str, ...]]


class System(ABC, Generic[C]):
    """One way of rating stories, with the settings that params.yaml gives it under `name`.

    A family is a subclass. It names the class of its settings as `Config`, and writes `fit`,
    `predict`, `save` and `load`.
    """

    Config: type[C]
    steps: ClassVar[Steps] = {}
    artifacts = Artifacts()
    probed = True  # whether saving and loading may rate a few stories, to see that it is unchanged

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

    def receive(self, artifacts: Artifacts) -> None:
        """Take what earlier stages made. It is called before `fit` and before `load`."""
        self.artifacts = artifacts

    @classmethod
    def restored(cls, name: str, config: C, folder: Path, artifacts: Artifacts) -> Self:
        """A system that is ready to predict, from the folder that `save` wrote."""
        system = cls(name, config)
        system.receive(artifacts)
        system.load(folder)
        return system

    def provenance(self) -> Record:
        """What made the model beyond its settings, such as the device that `auto` chose."""
        return {}
