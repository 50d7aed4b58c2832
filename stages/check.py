"""Refuse a mistyped or out-of-range parameter before any model loads."""

import re
from typing import Any

from .core.errors import UserError, run
from .core.params import Params, RunConfig, parse, read_params, system_config
from .inputs.sections import data_config
from .systems.store import system_class


class Outline(RunConfig):
    profile: str
    data: Any
    families: dict[str, list[str]]
    systems: dict[str, dict[str, Any]]
    profiles: dict[str, dict[str, dict[str, Any]]]
    calibrated: list[str]
    nightly: Any  # the flows check these two
    sweep: Any


def check(params: Params) -> None:
    outline = parse(
        Outline, {k: v for k, v in params.items() if k in Outline.model_fields}, "the file"
    )
    data_config(params)
    listed = {name: family for family, names in outline.families.items() for name in names}
    for name in sorted({*listed, *outline.systems}):
        if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
            raise UserError(
                f"params.yaml: the system {name!r} may use only letters, digits, _ and -"
            )
        if listed.get(name, "") != outline.systems.get(name, {}).get("family"):
            raise UserError(
                f"params.yaml: {name} needs both a block under `systems` that names its family,"
                " and an entry in that family's list under `families`"
            )
    if unknown := set(outline.calibrated) - set(listed):
        raise UserError(f"params.yaml: `calibrated` names {min(unknown)}, which is not a system")
    known = set(Outline.model_fields)
    for family, names in outline.families.items():
        model = system_class(family).Config
        known |= set(model.model_fields)
        for name in names:
            system_config(params, name, model)
    if unknown := set(params) - known:
        raise UserError(f"params.yaml: unknown setting {min(map(str, unknown))}")
    for profile, families in outline.profiles.items():
        if unknown := set(families) - set(outline.families):
            raise UserError(f"params.yaml: profiles.{profile}.{min(unknown)} is not a family")


def main() -> None:
    check(read_params())


if __name__ == "__main__":
    run(main)
