"""From params.yaml to each system's own settings."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

from ..core.errors import UserError
from ..core.params import Params, Strict, parse
from .settings import Seeds, Settings, settings_of

SystemClass = Callable[[str], Any]  # by family. This package imports no system itself.


class Resolved(TypedDict):
    family: str
    profile: str
    settings: Params
    steps: dict[str, list[str]]  # the settings that each step before training reads
    more_seeds: list[int]


class Reseeding(Strict):
    seeds: Seeds | None = None


def system_blocks(params: Params) -> Params:
    return {**params["systems"], **params.get("long", {})}


def blocks_of(params: Params, name: str) -> list[Params]:
    """A system's block, after those of the systems that it extends."""
    chain, blocks = [name], system_blocks(params)
    while True:
        if not isinstance(chain[0], str) or chain[0] not in blocks:
            raise UserError(f"params.yaml has no system {chain[0]!r}; it has {', '.join(blocks)}")
        if (parent := blocks[chain[0]].get("extends")) is None:
            return [blocks[link] for link in chain]
        if parent in chain:
            raise UserError(f"params.yaml: the system {parent} extends itself")
        chain.insert(0, parent)


def family_of(name: str, blocks: list[Params]) -> str:
    families = {str(block["family"]) for block in blocks if "family" in block}
    if len(families) != 1:
        raise UserError(
            f"params.yaml: the system {name} needs one `family`: its own, or through `extends`"
        )
    return families.pop()


def resolve(params: Params, name: str, system_class: SystemClass) -> Resolved:
    """The top-level keys that its config names, then its family's profile, then its blocks."""
    profiles, blocks = params["profiles"], blocks_of(params, name)
    family = family_of(name, blocks)
    profile = [block["profile"] for block in (params, *blocks) if "profile" in block][-1]
    if not isinstance(profile, str) or profile not in profiles:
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

    cls = system_class(family)
    values = {key: params[key] for key in cls.Config.model_fields if key in params}
    for block in (profiles[profile].get(family, {}), *blocks):
        values = merged(values | ({"seeds": None} if "seed" in block else {}), block)
    seeds = parse(Reseeding, {"seeds": values.pop("seeds", None)}, name).seeds or []
    if seeds and "seed" not in cls.Config.model_fields:
        raise UserError(f"params.yaml: {name} has `seeds`, but the family {family} has no seed")
    if seeds and values["seed"] not in seeds:
        values["seed"] = seeds[0]
    ours = {"family", "extends", *{"profile"} - set(cls.Config.model_fields)}
    own = {key: value for key, value in values.items() if key not in ours}
    return {
        "family": family,
        "profile": profile,
        "settings": parse(cls.Config, own, name).model_dump(mode="json"),
        "steps": {step: list(keys) for step, keys in cls.steps.items()},
        "more_seeds": sorted(set(seeds) - {values.get("seed")}),
    }


def resolve_all(params: Params, system_class: SystemClass) -> dict[str, Resolved]:
    """With the long runs. Refuses a mistyped or out-of-range parameter, before any model loads."""
    settings = settings_of(params)
    listed = {name: family for family, names in settings.families.items() for name in names}
    for name in sorted({*listed, *settings.systems}):
        described = name in settings.systems
        if not described or listed.get(name) != family_of(name, blocks_of(params, name)):
            raise UserError(
                f"params.yaml: {name} needs both a block under `systems` that names its family,"
                " and an entry in that family's list under `families`"
            )
    read = {key for family in settings.families for key in system_class(family).Config.model_fields}
    if unknown := set(params) - read - set(Settings.model_fields):
        raise UserError(f"params.yaml: unknown setting {min(map(str, unknown))}")
    for profile, families in settings.profiles.items():
        if unknown := set(families) - set(settings.families):
            raise UserError(f"params.yaml: profiles.{profile}.{min(unknown)} is not a family")
    systems = {name: resolve(params, name, system_class) for name in system_blocks(params)}
    _check_primed(settings.primed, {name: systems[name] for name in settings.systems})
    return systems


def _check_primed(primed: list[str], systems: dict[str, Resolved]) -> None:
    for name in sorted({*primed, *systems}):
        able = name in systems and "prime" in systems[name]["steps"]
        asks = name in systems and systems[name]["settings"].get("first_phase")
        if (asks or name in primed) and not able:
            raise UserError(f"params.yaml: {name} is not a system that can have a `first_phase`")
        if asks and name not in primed:
            raise UserError(f"params.yaml: {name} has a `first_phase`, so list it under `primed`")
