"""The building blocks of settings."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .errors import UserError

Params = dict[str, Any]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Strict(BaseModel):
    """Settings that refuse unknown keys, wrong types and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class RunConfig(Strict):
    """The top-level settings that every neural system reads."""

    seed: Seed
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")]
    precision: Literal["auto", "fp32", "bf16", "fp16"]


S = TypeVar("S", bound=Strict)


def _unshown(fault: Any) -> bool:
    """A whole section is too long to quote, and an endpoint's setting may be a pasted key."""
    return isinstance(fault["input"], dict) or bool({"endpoint", "api_key"} & {*fault["loc"]})


def parse(
    model: type[S],
    values: object,
    subject: str,
    file: object = "params.yaml",
    from_json: bool = False,
) -> S:
    """Settings that were stored as JSON have lost their tuples, dates and paths."""
    try:
        return model.model_validate(values, strict=False if from_json else None)
    except ValidationError as error:
        faults = [
            f"  {'.'.join(map(str, fault['loc'])) or 'settings'}: "
            + ("unknown setting" if fault["type"] == "extra_forbidden" else fault["msg"])
            + ("" if _unshown(fault) else f" (got {fault['input']!r})")
            for fault in error.errors()
        ]
        raise UserError("\n".join([f"{file}: bad settings for {subject}:", *faults])) from None


def leaves(value: Any, prefix: str = "") -> Params:
    """Nested settings by their dotted keys."""
    if not isinstance(value, dict):
        return {prefix[:-1]: value}
    return {k: v for key in value for k, v in leaves(value[key], f"{prefix}{key}.").items()}
