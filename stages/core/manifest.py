"""model.json, which says what a saved model is and what made it. Every format is read here.

| format | added |
| 1 | the settings, the checkpoint's revision, the hardware, a hash of the data, and the curves |
| 2 | `plan`, `weights_sha256` and six `probes` |
| 3 | `files_sha256`, and more probes |
"""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_core import PydanticUseDefault

from .errors import UserError
from .files import content_hash, digest, visible_files
from .params import Params, Strict

FORMAT_VERSION = 3
MANIFEST = "model.json"
CHECKPOINT = "encoder.checkpoint"  # the setting that names a pretrained model
# What a pack adds to the folder of the model at its top.
EXAMPLES = "examples.json"  # rows of train, in the folder of a model that shows some in its prompt
CARD, MEMBERS, CHECKPOINTS = "README.md", "members", "checkpoints"


class Plan(Strict):
    """All that one step of a run is made from, apart from the data. Equal on every machine."""

    family: str
    profile: str | None = None  # only training has one
    settings: Params
    files: dict[str, str]  # the hash of each file or folder, by the setting that names it
    libraries: dict[str, str | None]
    code: str  # a hash of the modules that the step imports

    def as_json(self) -> dict[str, Any]:
        """The plan as it is written to data/plans, and into a manifest."""
        return self.model_dump(exclude=None if self.profile else {"profile"})

    def at_seed(self, seed: int) -> Self:
        """The same plan with another seed."""
        return self.model_copy(update={"settings": self.settings | {"seed": seed}})


class Epoch(BaseModel):
    """One point of a training curve. A first phase on text pairs has no scores."""

    epoch: int
    step: int | None = None  # format 1 has neither this nor `losses`
    losses: list[float] | None = None
    train_loss: float
    dev_loss: float | None = None
    train_spearman: float | None = None
    dev_spearman: float | None = None
    train_accuracy: float | None = None
    dev_accuracy: float | None = None
    alpha: float | None = None  # DynaOrd's loss weights
    beta: float | None = None


class Usage(BaseModel):
    """What it took to ask a language model about one split."""

    requests: int
    prompt_tokens: int
    answer_tokens: int


class Reported(BaseModel):
    """What a family's `fit` and `provenance` may report, as far as the pages know of it."""

    checkpoint: str | None = None
    seed: int | None = None
    device: str | None = None
    precision: str | None = None
    threads: int | None = None
    libraries: dict[str, str] = Field(default_factory=dict)
    layer_parameters: int | None = None
    curves: list[Epoch] = Field(default_factory=list)
    chosen_epoch: int | None = None
    dev_loss_before: float | None = None
    outside_data: list[str] = Field(default_factory=list)
    reads_other_rows: bool | None = None
    rating: float | None = None  # the one that `constant` gives
    rated_by: str | None = None
    endpoint: str | None = None
    model: str | None = None
    dev_usage: Usage | None = None

    @field_validator("*", mode="wrap")
    @classmethod
    def _ignore_other_meanings(cls, value: Any, check: Any, info: Any) -> Any:
        """A user's family may report anything under one of these names."""
        try:
            return check(value)
        except ValidationError:
            if info.field_name in Reported.model_fields:
                raise PydanticUseDefault from None
            raise


class Manifest(Reported):
    """A trained model's record, in its folder as model.json and under reports/ as run.json."""

    format_version: int
    name: str
    family: str
    settings: Params  # with the checkpoint's revision filled in
    profile: str | None = None
    data: str | None = None  # a hash of the rows of train and dev
    inputs: dict[str, str] = Field(default_factory=dict)  # hashes of the user's own `deps`
    plan: Plan | None = None
    weights_sha256: str | None = None
    files_sha256: dict[str, str] | None = None
    probes: list[float] | None = None
    stored: dict[str, Any] = Field(repr=False)  # all of it, with the family's own keys

    @classmethod
    def of(cls, stored: Any, file: Path) -> Self:
        """From parsed JSON. `file` is named if it is no manifest."""
        if not isinstance(stored, dict):
            raise UserError(f"{file} is not an ambistory model's: it holds no JSON object")
        try:
            return cls.model_validate(stored | {"stored": stored})
        except ValidationError as error:
            keys = sorted({str(fault["loc"][0]) for fault in error.errors()})
            raise UserError(
                f"{file} is not an ambistory model's: it has no valid {', '.join(keys)}"
            ) from None


def read_model_json(folder: Path) -> dict[str, Any]:
    """A folder's model.json, of a trained model or of a pack, unless its format is too new."""
    file = folder / MANIFEST
    if not file.is_file():
        raise UserError(f"{folder} is not a model: it has no {MANIFEST}")
    try:
        stored = json.loads(file.read_bytes())
        version = int(stored["format_version"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{file} is not an ambistory model's: {error!r}") from None
    if version > FORMAT_VERSION:
        raise UserError(
            f"{folder} has model format {version}, and this ambistory reads up to"
            f" {FORMAT_VERSION}: upgrade ambistory"
        )
    return stored


def read_manifest(folder: Path) -> Manifest:
    """The manifest of the trained model in a folder."""
    return Manifest.of(read_model_json(folder), folder / MANIFEST)


def file_hashes(folder: Path) -> dict[str, str]:
    """The sha256 of each of a model's own files, by name."""
    return {
        name: content_hash(file)
        for name, file in visible_files(folder).items()
        if name != MANIFEST and not name.startswith((f"{MEMBERS}/", f"{CHECKPOINTS}/"))
    }


def _altered_files(manifest: Manifest, folder: Path) -> list[str]:
    if manifest.files_sha256 is not None:
        found = file_hashes(folder)
        return [name for name, saved in manifest.files_sha256.items() if found.get(name) != saved]
    if manifest.weights_sha256 is None:
        return []
    # Format 2 has one hash of all its files, and a card or a licence may since have joined them.
    found = file_hashes(folder)
    usual = [name for name in found if "/" not in name and name.endswith((".safetensors", ".json"))]
    for names in (usual, found.keys() - {CARD}, found):
        if digest({name: found[name] for name in names}) == manifest.weights_sha256:
            return []
    return [" or ".join(usual) or "a file"]


def check_weights(manifest: Manifest, folder: Path) -> None:
    """Refuse a model whose files are not the ones that were saved with its manifest."""
    if altered := _altered_files(manifest, folder):
        raise UserError(
            f"{folder}: {', '.join(altered)} is not what was saved with {MANIFEST}. Copy the model"
            f" again, or in a workspace run `dvc checkout --force data/models/{manifest.name}`."
        )
