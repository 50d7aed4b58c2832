"""A run is a system, its overrides and a seed. This resolves one from params.yaml."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import Field

from ..core.errors import UserError
from ..core.params import Params, Strict, leaves, parse
from ..workspace.settings import Data, Seeds, Settings, settings_of

SystemClass = Callable[[str], Any]  # by family. This package imports no system itself.


class SweepPlace(Strict):
    """Where a run stands in the sweep."""

    setting: str
    seed: int
    common: list[str]  # those of `sweep.common` that change a plan
    overrides: list[str]  # the setting's own
    conditions: str  # a hash of the system's settings beneath those


class Run(Strict):
    """Something to train. Its `kind` says only who schedules it: DVC, `long` or `sweep`."""

    name: str
    kind: Literal["trained", "long", "sweep"]
    system: str
    family: str
    profile: str
    settings: Params
    defaults: list[str]  # the dotted keys of the settings that are at their family's default
    steps: dict[str, list[str]]  # the settings that each step before training reads
    more_seeds: list[int]
    # The last three are for a run of the sweep.
    sweep: SweepPlace | None = None
    options: list[str] = Field(default_factory=list)  # for `dvc exp run -S`
    own_data: Data | None = None  # if its overrides give it other data than the workspace's

    @property
    def key(self) -> str:
        """Its folder under data/plans."""
        return plan_key(self.name, self.kind)


def plan_key(name: str, kind: str) -> str:
    """The folder of a run's plans. No row's name has a dot, so a sweep's run cannot take it."""
    return f"sweep.{name}" if kind == "sweep" else name


class _Seeding(Strict):
    seeds: Seeds | None = None


def system_blocks(params: Params) -> Params:
    """The block of settings of each system and long run, by name."""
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
    """The one family that a system's blocks name."""
    families = {str(block["family"]) for block in blocks if "family" in block}
    if len(families) != 1:
        raise UserError(
            f"params.yaml: the system {name} needs one `family`: its own, or through `extends`"
        )
    return families.pop()


def resolve(params: Params, name: str, system_class: SystemClass) -> Run:
    """The run of a system or long run, with all of its settings.

    They are the top-level keys that its config names, then its family's profile, then its blocks.
    """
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
        if "seed" in block:  # it outranks the `seeds` of the blocks beneath
            values["seeds"] = None
        values = merged(values, block)
    seeds = parse(_Seeding, {"seeds": values.pop("seeds", None)}, name).seeds or []
    if seeds and "seed" not in cls.Config.model_fields:
        raise UserError(f"params.yaml: {name} has `seeds`, but the family {family} has no seed")
    if seeds and values["seed"] not in seeds:
        values["seed"] = seeds[0]
    own = {key: value for key, value in values.items() if key not in ("family", "extends")}
    if "profile" not in cls.Config.model_fields:
        own.pop("profile", None)
    config = parse(cls.Config, own, name)
    settings = config.model_dump(mode="json")
    chosen = leaves(config.model_dump(mode="json", exclude_defaults=True))
    return Run(
        name=name,
        kind="trained" if name in params["systems"] else "long",
        system=name,
        family=family,
        profile=profile,
        settings=settings,
        defaults=[key for key in leaves(settings) if key not in chosen],
        steps={step: list(keys) for step, keys in cls.steps.items()},
        more_seeds=sorted(set(seeds) - {values.get("seed")}),
    )


def resolve_all(params: Params, system_class: SystemClass) -> dict[str, Run]:
    """The run of every system and long run. Refuses a bad parameter, before any model loads."""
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


def _check_primed(primed: list[str], systems: dict[str, Run]) -> None:
    for name in sorted({*primed, *systems}):
        able = name in systems and "prime" in systems[name].steps
        asks = name in systems and systems[name].settings.get("first_phase")
        if (asks or name in primed) and not able:
            raise UserError(f"params.yaml: {name} is not a system that can have a `first_phase`")
        if asks and name not in primed:
            raise UserError(f"params.yaml: {name} has a `first_phase`, so list it under `primed`")
