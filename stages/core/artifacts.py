"""What the pipeline hands a system, so that a system looks nothing up for itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Artifacts:
    """A system rates without any of these, only more slowly."""

    plan: str = ""  # the digest of the run's plan
    checkpoint: str = ""  # the hash of its contents, where the checkpoint is a folder
    states: Mapping[str, Path] = field(default_factory=dict)  # the frozen layers' output, by split
    pretrained: Path | None = None  # the weights from DXA's first phase
    primed: Path | None = None  # and from a first phase on SemCor
    synonyms: Path | None = None
    resume: Path | None = None  # where a killed training leaves its state
    own_settings: bool = False  # they are the user's, not those of a model from elsewhere
