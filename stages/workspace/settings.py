"""Reading, checking and editing params.yaml."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal, Self

from filelock import FileLock
from pydantic import AfterValidator, Field, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ..core.errors import UserError
from ..core.files import write_text
from ..core.params import NonNegative, Params, RunConfig, Seed, Strict, parse
from ..core.submission import LARGEST
from . import paths
from .comments import Comments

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
Weight = Annotated[float, Field(ge=0, le=LARGEST)]
Seeds = Annotated[list[Seed], Field(min_length=1)]


class Checksums(Strict):
    """The sha256 of each corpus file."""

    train: Sha256
    dev: Sha256
    test: Sha256


class Data(Strict):
    """The `data` section: the corpus, and the user's own files."""

    source: str
    sha256: Checksums
    extra_train: list[Annotated[str, AfterValidator(_inside_workspace)]]
    senses: Annotated[str, AfterValidator(_inside_workspace)] = ""


class Imported(Strict):
    """An entry of `imported`."""

    note: str = ""


class Combined(Imported):
    """An entry of `combined`: an ensemble."""

    weights: Literal["equal", "fit"] | dict[Name, Weight] = "equal"


class Member(Strict):
    """An entry of `members`, which puts one `row` in the ensemble `of`."""

    of: Name
    row: Name


class Nightly(Strict):
    """The `nightly` section. docs/nightly.md explains it."""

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


class SweepSetting(Strict):
    """One of a sweep's settings: its overrides, and its own seeds or system if it has those."""

    set: list[Override]
    seeds: Seeds | None = None
    system: Name | None = None


class Sweep(Strict):
    """The `sweep` section. docs/nightly.md explains it."""

    system: Name
    reference: Name
    seeds: Seeds
    test: bool = False
    common: list[Override]
    settings: dict[Name, SweepSetting]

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


def _read_params_text(root: Path) -> str:
    if not (root / paths.PARAMS).is_file():
        raise UserError("no params.yaml here: run this in a workspace (`ambistory init DIR`)")
    return (root / paths.PARAMS).read_text(encoding="utf-8")


def read_params(root: Path = Path()) -> Params:
    """A workspace's params.yaml, unchecked."""
    return load_yaml(_read_params_text(root))


def settings_of(params: Params) -> Settings:
    """The sections that belong to no system, checked."""
    sections = {key: value for key, value in params.items() if key in Settings.model_fields}
    return parse(Settings, sections, "the file")


def read_settings(root: Path = Path()) -> Settings:
    """Those sections of a workspace's params.yaml that belong to no system, checked."""
    return settings_of(read_params(root))


def _as_blocks(value: Any) -> None:
    if value and hasattr(value, "fa"):
        value.fa.set_block_style()
    for key, inner in list(value.items()) if isinstance(value, dict) else ():
        _as_blocks(inner)
        if inner in ({}, []) and hasattr(inner, "fa") and inner.fa.flow_style() is False:
            # Where ruamel keeps a block's comment, an emptied one would be invalid YAML.
            value[key] = {} if isinstance(inner, dict) else []
            comments = value.ca.items.pop(key, None)
            if comments and (beside := comments[2]):
                value.yaml_add_eol_comment(beside.value.partition("\n")[0], key, column=0)


class ParamsDraft:
    """The text of a params.yaml, as `params` to edit. Its comments are kept."""

    def __init__(self, text: str) -> None:
        load_yaml(text)  # for its errors
        self.comments, bare = Comments.taken_from(text)
        self.params = load_yaml(bare, keep_layout=True)

    def text(self) -> str:
        """In the layout that `dvc exp run -S` leaves, so that it changes only the line it sets."""
        _as_blocks(self.params)
        yaml, text = YAML(), io.StringIO()
        yaml.default_flow_style = False
        yaml.dump(self.params, text)
        return self.comments.put_into(text.getvalue())


@contextmanager
def editing_params(root: Path = Path()) -> Iterator[Params]:
    """By one command at a time. Nothing is written unless the block succeeds."""
    with FileLock(root / paths.PARAMS_LOCK):
        draft = ParamsDraft(_read_params_text(root))
        yield draft.params
        write_text(root / paths.PARAMS, draft.text())
