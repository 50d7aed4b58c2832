"""The `nightly` and `sweep` sections of params.yaml."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from .processes import FlowError

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
Override = Annotated[str, Field(pattern=r"^[+~]*\w[\w.-]*=")]
Seeds = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Nightly(Section):
    cron: str
    timezone: str
    base: str
    margin: Annotated[float, Field(ge=0)]
    sweep_minutes: Annotated[float, Field(ge=0)]
    git_remote: str
    dvc_remote: str
    dask_scheduler: str

    @model_validator(mode="after")
    def _cluster_has_a_remote(self) -> Self:
        if self.dask_scheduler and not self.dvc_remote:
            raise ValueError("a cluster needs dvc_remote, through which its artifacts travel")
        return self


class Setting(Section):
    set: list[Override]
    seeds: Seeds | None = None
    system: Name | None = None


class Sweep(Section):
    system: Name
    reference: Name
    seeds: Seeds
    common: list[Override]
    settings: dict[Name, Setting]


class Settings(BaseModel):
    nightly: Nightly
    sweep: Sweep


def read_settings(workspace: Path) -> Settings:
    try:
        return Settings.model_validate(YAML(typ="safe").load(workspace / "params.yaml"))
    except YAMLError as error:
        raise FlowError(f"params.yaml is not valid YAML: {error}") from None
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
        raise FlowError("\n  ".join(["params.yaml: bad settings:", *faults])) from None
