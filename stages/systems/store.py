"""Creating a system from its plan, and saving and loading a trained one."""

import copy
import importlib
from pathlib import Path
from typing import Any

from ..core.artifacts import Artifacts
from ..core.errors import UserError
from ..core.files import content_hash, staged, write_json
from ..core.manifest import (
    CARD,
    CHECKPOINT,
    FORMAT_VERSION,
    MANIFEST,
    Manifest,
    Plan,
    check_weights,
    file_hashes,
    read_manifest,
)
from ..core.params import leaves, parse
from .base import Record, System
from .probes import check_probes, save_with_probes


def has_family(family: str) -> bool:
    """Whether this copy of the code has a file for the family."""
    return family.isidentifier() and (Path(__file__).parent / f"{family}.py").is_file()


def system_class(family: str) -> type[System[Any]]:
    """The class that a family's file exposes as SYSTEM."""
    module = has_family(family) and importlib.import_module(f".{family}", __package__)
    if not module or not hasattr(module, "SYSTEM"):
        raise UserError(f"no family {family!r}: stages/systems/{family}.py must set SYSTEM")
    found: type[System[Any]] = module.SYSTEM
    return found


def create_system(name: str, plan: Plan, artifacts: Artifacts) -> System[Any]:
    """An untrained system with the settings of its plan to train."""
    cls = system_class(plan.family)
    system = cls(name, parse(cls.Config, plan.settings, name, "its plan", from_json=True))
    system.receive(artifacts)
    return system


def save_system(
    system: System[Any], folder: Path, plan: Plan, outcome: Record, rates: bool = True
) -> Manifest:
    """Write a model and its manifest, whole or not at all. A first phase is one that never `rates`.

    `outcome` is what training reported.
    """
    settings, probes = system.config.model_dump(mode="json"), None
    with staged(folder) as draft:
        draft.mkdir()
        if rates:
            probes = save_with_probes(system, draft)
        else:
            system.save(draft)
        for file in filter(Path.is_file, draft.rglob("*")):  # safetensors makes its own private
            file.chmod(draft.stat().st_mode & 0o666)
        files = file_hashes(draft)
        files.pop(CARD, None)  # a pack replaces it
        stored = {
            "format_version": FORMAT_VERSION,
            "name": system.name,
            "family": plan.family,
            **outcome,
            **system.provenance(),
            "settings": {key: settings[key] for key in plan.settings},
            "plan": plan.as_json(),
            "weights_sha256": content_hash(draft),
            "files_sha256": files,
            "probes": probes,
        }
        write_json(draft / MANIFEST, stored)
        return read_manifest(draft)


def named_checkpoint(manifest: Manifest) -> str | None:
    """The hub name or path that a model's settings give its checkpoint, if it has one."""
    name = leaves(manifest.settings).get(CHECKPOINT)
    return name if isinstance(name, str) else None


def checkpoint_folder(manifest: Manifest, folder: Path) -> Path | None:
    """The checkpoint, if it is a folder: within the model's own, or in one that holds that."""
    if not (name := named_checkpoint(manifest)):
        return None
    places = (start / name for start in (folder.absolute(), *folder.absolute().parents))
    return next((place for place in places if (place / "config.json").is_file()), None)


def load_system(folder: Path, artifacts: Artifacts | None = None, **runtime: str) -> System[Any]:
    """A saved model, once its files and its probes have been checked.

    `runtime` may give another `device` or `precision` than it was trained with.
    """
    manifest = read_manifest(folder)
    check_weights(manifest, folder)
    settings = copy.deepcopy(manifest.settings)
    settings |= {key: value for key, value in runtime.items() if key in settings}
    if local := checkpoint_folder(manifest, folder):
        settings["encoder"]["checkpoint"] = str(local)
    cls = system_class(manifest.family)
    config = parse(cls.Config, settings, manifest.name, folder / MANIFEST, from_json=True)
    system = cls.restored(manifest.name, config, folder, artifacts or Artifacts())
    check_probes(system, manifest)
    return system
