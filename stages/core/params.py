"""Reading params.yaml, and resolving one system's settings from it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from . import paths
from .errors import UserError

Params = dict[str, Any]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]


class Strict(BaseModel):
    """Settings that refuse unknown keys, wrong types and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class RunConfig(Strict):
    """The top-level settings that every neural system reads."""

    seed: Annotated[int, Field(ge=0, lt=2**31)]
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
    precision: Literal["auto", "fp32", "bf16", "fp16"]


S = TypeVar("S", bound=Strict)


def read_params() -> Params:
    """Through ruamel, as DVC reads it: PyYAML takes the `3e-05` that `-S` writes for a string."""
    if not paths.PARAMS.is_file():
        raise UserError("no params.yaml here: run this in a workspace (`ambistory init DIR`)")
    try:
        params = YAML(typ="safe").load(paths.PARAMS)
    except YAMLError as error:
        raise UserError(f"params.yaml is not valid YAML: {error}") from None
    if not isinstance(params, dict):
        raise UserError("params.yaml must hold a mapping of settings")
    return params


def parse(model: type[S], values: object, subject: str) -> S:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = [
            f"  {'.'.join(map(str, fault['loc'])) or 'settings'}: "
            + ("unknown setting" if fault["type"] == "extra_forbidden" else fault["msg"])
            + ("" if isinstance(fault["input"], dict) else f" (got {fault['input']!r})")
            for fault in error.errors()
        ]
        raise UserError("\n".join([f"params.yaml: bad settings for {subject}:", *faults])) from None


def family_of(params: Params, name: str) -> str:
    if name not in params["systems"]:
        known = ", ".join(params["systems"])
        raise UserError(f"params.yaml has no system {name!r}; it has {known}")
    return str(params["systems"][name]["family"])


def system_config(params: Params, name: str, model: type[S]) -> S:
    """The top-level keys that `model` names, then the family's profile, then the system's block."""
    profile, profiles = params["profile"], params["profiles"]
    if profile not in profiles:
        raise UserError(f"params.yaml: profile {profile!r} is not one of {', '.join(profiles)}")

    def merged(base: Params, override: Params) -> Params:
        result = dict(base)
        for key, value in override.items():
            if isinstance(value, Mapping) and profile in value:
                value = value[profile]
            if isinstance(value, dict):
                below = result.get(key)
                value = merged(below if isinstance(below, dict) else {}, value)
            result[key] = value
        return result

    values = {key: params[key] for key in model.model_fields if key in params}
    values = merged(values, profiles[profile].get(family_of(params, name), {}))
    values = merged(values, params["systems"][name])
    del values["family"]
    return parse(model, values, name)
