"""The runs that the sweep in params.yaml asks for."""

import json
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..core.errors import UserError
from ..core.files import digest
from ..core.params import Params
from ..workspace.settings import Sweep, settings_of
from .run import Run, SweepPlace, SystemClass, resolve


class Listed(NamedTuple):
    """One setting of the sweep, at one seed."""

    setting: str
    system: str
    seed: int

    @property
    def name(self) -> str:
        """The run's name, which is its folder in reports/sweeps."""
        return f"{self.setting}-seed{self.seed}"


def listed_runs(sweep: Sweep) -> list[Listed]:
    """Every setting's first seed before any second one, and in each turn the reference first."""
    turns: dict[int, list[Listed]] = defaultdict(list)
    for name in sorted(sweep.settings, key=lambda name: name != sweep.reference):
        setting = sweep.settings[name]
        for turn, seed in enumerate(dict.fromkeys(setting.seeds or sweep.seeds)):
            turns[turn].append(Listed(name, setting.system or sweep.system, seed))
    return [listed for turn in sorted(turns) for listed in turns[turn]]


def _overridden(params: Params, overrides: tuple[str, ...]) -> Params:
    from dvc.exceptions import DvcException
    from dvc.utils.hydra import apply_overrides

    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch) / "params.json").write_text(json.dumps(params, default=str))
        try:
            apply_overrides(file, list(overrides))
        except DvcException as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            raise UserError(f"params.yaml: the sweep cannot be applied: {cause}") from None
        return json.loads(file.read_bytes())


class SweepResolver:
    """Resolves a sweep's runs, and leaves out those that would repeat another."""

    def __init__(self, params: Params, system_class: SystemClass) -> None:
        self.params, self.system_class = params, system_class
        self.settings = settings_of(params)
        self.sweep, self.listed = self.settings.sweep, listed_runs(self.settings.sweep)
        self.left_out: list[str] = []  # why, for each
        self._resolved = cache(self._resolve)

    def _resolve(self, system: str, *options: str) -> Run:
        params = _overridden(self.params, options)
        data = settings_of(params).data
        own_data = None if data == self.settings.data else data
        run = resolve(params, system, self.system_class)
        return run.model_copy(update={"options": list(options), "own_data": own_data})

    def _run(self, listed: Listed, overrides: list[str]) -> Run:
        options = [*overrides, f"seed={listed.seed}"]
        if "seed" in self._resolved(listed.system).settings:
            # A system's own `seeds` would outrank the run's.
            options.append(f"++systems.{listed.system}.seeds=[{listed.seed}]")
        return self._resolved(listed.system, *options)

    def _identity(self, listed: Listed, overrides: list[str]) -> str:
        """Equal for two runs only if they have one plan."""
        run = self._run(listed, overrides)
        return digest([run.family, run.profile, run.settings, run.own_data])

    def _own(self, listed: Listed) -> list[str]:
        return self.sweep.settings[listed.setting].set

    def _common(self, system: str) -> list[str]:
        """The entries of `sweep.common` that change any of a system's runs."""
        common = list(self.sweep.common)
        for entry in self.sweep.common:
            without = [other for other in common if other != entry]
            if all(
                self._identity(listed, common + self._own(listed))
                == self._identity(listed, without + self._own(listed))
                for listed in self.listed
                if listed.system == system
            ):
                common.remove(entry)
                self.left_out.append(f"{entry} in sweep.common changes no plan of {system}")
        return common

    def _repeats_reference(self, listed: Listed, common: list[str]) -> bool:
        """Whether a setting gives the reference's plan, or for another system, changes nothing."""
        if listed.setting == self.sweep.reference:
            return False
        reference = self.sweep.settings[self.sweep.reference]
        if listed.system == (reference.system or self.sweep.system):
            beneath = reference.set
        elif self._own(listed):
            beneath = []
        else:
            return False
        own = self._identity(listed, common + self._own(listed))
        return own == self._identity(listed, common + beneath)

    def runs(self) -> list[Run]:
        """In the order in which they are to be made."""
        commons = {}
        for system in dict.fromkeys(listed.system for listed in self.listed):
            if system in self.settings.systems:
                commons[system] = self._common(system)
            else:
                self.left_out.append(f"{system} is not a system")
        runs: dict[str, Run] = {}
        for listed in (listed for listed in self.listed if listed.system in commons):
            common, own = commons[listed.system], self._own(listed)
            identity = self._identity(listed, common + own)
            if identity in runs or self._repeats_reference(listed, common):
                self.left_out.append(f"{listed.name} changes no plan of {listed.system}")
                continue
            beneath = self._resolved(listed.system, *common)
            place = SweepPlace(
                setting=listed.setting,
                seed=listed.seed,
                common=common,
                overrides=own,
                conditions=digest([beneath.profile, beneath.settings]),
            )
            placed = {"name": listed.name, "kind": "sweep", "sweep": place}
            runs[identity] = self._run(listed, common + own).model_copy(update=placed)
        return list(runs.values())
