"""The `data` section of params.yaml."""

from pathlib import Path, PurePath
from typing import Annotated

from pydantic import AfterValidator, Field

from ..core import paths
from ..core.params import Params, Strict, parse

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


def _inside_workspace(path: str) -> str:
    # Experiments and nightly runs work in a copy of the workspace, where other paths would move.
    if PurePath(path).is_absolute() or ".." in PurePath(path).parts:
        raise ValueError("copy the file into this workspace, and give its relative path")
    if set(path) & set('"$`\\@:'):
        raise ValueError('DVC puts this path in a command and a stage name: avoid " $ ` \\ @ :')
    return path


class Checksums(Strict):
    train: Sha256
    dev: Sha256
    test: Sha256


class DataConfig(Strict):
    source: str
    sha256: Checksums
    extra_train: list[Annotated[str, AfterValidator(_inside_workspace)]]


def data_config(params: Params) -> DataConfig:
    return parse(DataConfig, params.get("data"), "data")


def extra_copy(path: str) -> Path:
    """Where the `extra` stage keeps one of `data.extra_train`, checked."""
    return paths.DATA / "extra" / f"{path}.parquet"
