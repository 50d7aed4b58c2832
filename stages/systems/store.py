"""Creating a system from its plan, and saving and loading a trained one."""

import copy
import importlib
from pathlib import Path
from typing import Any

from ..core.artifacts import Artifacts
from ..core.errors import UserError
from ..core.files import content_hash, staged, write_json
from ..core.params import parse
from .base import Record, System
from .manifest import FORMAT_VERSION, MANIFEST, read_manifest
from .probes import check_probes, save_with_probes


def has_family(family: str) -> bool:
    return family.isidentifier() and (Path(__file__).parent / f"{family}.py").is_file()


def system_class(family: str) -> type[System[Any]]:
    module = has_family(family) and importlib.import_module(f".{family}", __package__)
    if not module or not hasattr(module, "SYSTEM"):
        raise UserError(f"no family {family!r}: stages/systems/{family}.py must set SYSTEM")
    found: type[System[Any]] = module.SYSTEM
    return found


def create_system(name: str, plan: Record, artifacts: Artifacts) -> System[Any]:
    cls = system_class(plan["family"])
    system = cls(name, parse(cls.Config, plan["settings"], name, "its plan", from_json=True))
    system.receive(artifacts)
    return system


def save_system(
    system: System[Any], folder: Path, plan: Record, outcome: Record, rates: bool = True
) -> Record:
    """Write the model and its manifest, and return the manifest. A first phase does not rate."""
    settings, probes = system.config.model_dump(mode="json"), None
    with staged(folder) as draft:
        draft.mkdir()
        if rates:
            probes = save_with_probes(system, draft)
        else:
            system.save(draft)
        for file in filter(Path.is_file, draft.rglob("*")):  # safetensors makes its own private
            file.chmod(draft.stat().st_mode & 0o666)
        manifest = {
            "format_version": FORMAT_VERSION,
            "name": system.name,
            "family": plan["family"],
            **outcome,
            **system.provenance(),
            "settings": {key: settings[key] for key in plan["settings"]},
            "plan": plan,
            "weights_sha256": content_hash(draft),
            "probes": probes,
        }
        write_json(draft / MANIFEST, manifest)
    return manifest


def checkpoint_folder(manifest: Record, folder: Path) -> Path | None:
    """A checkpoint that is a folder lies within the model's own, or in one that holds it."""
    encoder = manifest["settings"].get("encoder")
    if not isinstance(encoder, dict) or not isinstance(name := encoder.get("checkpoint"), str):
        return None
    places = (start / name for start in (folder.absolute(), *folder.absolute().parents))
    return next((place for place in places if (place / "config.json").is_file()), None)


def load_system(folder: Path, artifacts: Artifacts | None = None, **runtime: str) -> System[Any]:
    """The model as it was trained, or on the `device` and at the `precision` that are given."""
    manifest = read_manifest(folder)
    settings = copy.deepcopy(manifest["settings"])
    settings |= {key: value for key, value in runtime.items() if key in settings}
    if local := checkpoint_folder(manifest, folder):
        settings["encoder"]["checkpoint"] = str(local)
    cls, name = system_class(manifest["family"]), manifest["name"]
    config = parse(cls.Config, settings, name, folder / MANIFEST, from_json=True)
    system = cls.restored(name, config, folder, artifacts or Artifacts())
    check_probes(system, manifest)
    return system
