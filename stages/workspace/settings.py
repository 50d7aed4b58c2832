"""Reading, checking and editing params.yaml."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ..core.errors import UserError
from ..core.files import write_text
from ..core.params import NonNegative, Params, RunConfig, Seed, Strict, parse
from . import paths

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}"


def _plain(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError("a name may use only letters, digits, _ and -")
    return name


def _inside_workspace(path: str) -> str:
    # Experiments and nightly runs work in a copy of the workspace, where other paths would move.
    if PurePath(path).is_absolute() or ".." in PurePath(path).parts:
        raise ValueError("copy the file into this workspace, and give its relative path")
    if set(path) & set('"$`\\@:'):
        raise ValueError("DVC puts this path in a stage's name: avoid \" $ ` \\ @ :")
    return path


# DVC puts names in shell commands, and every stage waits for this check.
Name = Annotated[str, AfterValidator(_plain)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Override = Annotated[str, Field(pattern=r"^[+~]*\w[\w.-]*=")]
Seeds = Annotated[list[Seed], Field(min_length=1)]


class Checksums(Strict):
    train: Sha256
    dev: Sha256
    test: Sha256


class Data(Strict):
    source: str
    sha256: Checksums
    extra_train: list[Annotated[str, AfterValidator(_inside_workspace)]]
    senses: Annotated[str, AfterValidator(_inside_workspace)] = ""


class Imported(Strict):
    note: str = ""


class Combined(Imported):
    weights: Literal["equal", "fit"] | dict[Name, NonNegative] = "equal"


class Member(Strict):
    of: Name
    row: Name


class Nightly(Strict):
    cron: str
    timezone: str
    base: str
    margin: NonNegative
    sweep_minutes: NonNegative
    git_remote: str
    dvc_remote: str
    dask_scheduler: str

    @model_validator(mode="after")
    def _cluster_has_a_remote(self) -> Self:
        if self.dask_scheduler and not self.dvc_remote:
            raise ValueError("a cluster needs dvc_remote, through which its artifacts travel")
        return self


class Setting(Strict):
    set: list[Override]
    seeds: Seeds | None = None
    system: Name | None = None


class Sweep(Strict):
    system: Name
    reference: Name
    seeds: Seeds
    test: bool = False
    common: list[Override]
    settings: dict[Name, Setting]

    @model_validator(mode="after")
    def _reference_is_a_setting(self) -> Self:
        if self.settings and self.reference not in self.settings:
            known = ", ".join(self.settings)
            raise ValueError(f"sweep.reference is {self.reference!r}, not one of {known}")
        return self


class Settings(RunConfig):
    """The file, apart from the sections that only systems read."""

    profile: str
    data: Data
    families: dict[Name, list[Name]]
    systems: dict[Name, dict[str, Any]]
    profiles: dict[str, dict[str, dict[str, Any]]]
    calibrated: list[Name]
    primed: list[Name] = Field(default_factory=list)
    long: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    imported: dict[Name, Imported] = Field(default_factory=dict)
    combined: dict[Name, Combined] = Field(default_factory=dict)
    members: dict[str, Member] = Field(default_factory=dict)
    nightly: Nightly
    sweep: Sweep


def load_yaml(text: str, name: object = paths.PARAMS, keep_layout: bool = False) -> Params:
    """Through ruamel, as DVC reads it: PyYAML takes the `3e-05` that `-S` writes for a string."""
    try:
        loaded = YAML(typ="rt" if keep_layout else "safe").load(text)
    except YAMLError as error:
        raise UserError(f"{name} is not valid YAML: {error}") from None
    if not isinstance(loaded, dict):
        raise UserError(f"{name} must hold a mapping")
    return loaded


def read_params(root: Path = Path(), keep_layout: bool = False) -> Params:
    if not (root / paths.PARAMS).is_file():
        raise UserError("no params.yaml here: run this in a workspace (`ambistory init DIR`)")
    return load_yaml((root / paths.PARAMS).read_text(encoding="utf-8"), keep_layout=keep_layout)


def settings_of(params: Params) -> Settings:
    sections = {key: value for key, value in params.items() if key in Settings.model_fields}
    return parse(Settings, sections, "the file")


def read_settings(root: Path = Path()) -> Settings:
    return settings_of(read_params(root))


def params_text(params: Params) -> str:
    """In the layout that `dvc exp run -S` leaves, so that it changes only the line it sets."""

    def as_blocks(value: Any) -> None:
        if value and hasattr(value, "fa"):
            value.fa.set_block_style()
        for key, inner in list(value.items()) if isinstance(value, dict) else ():
            as_blocks(inner)
            if inner in ({}, []) and hasattr(inner, "fa") and inner.fa.flow_style() is False:
                # An emptied block's comments would be written as invalid YAML.
                value[key] = {} if isinstance(inner, dict) else []
                value.ca.items.pop(key, None)

    as_blocks(params)
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style = False
    yaml.dump(params, text)
    return text.getvalue()


@contextmanager
def editing_params(root: Path = Path()) -> Iterator[Params]:
    """Keeps the comments. Nothing is written unless the block succeeds."""
    params = read_params(root, keep_layout=True)
    yield params
    write_text(root / paths.PARAMS, params_text(params))
