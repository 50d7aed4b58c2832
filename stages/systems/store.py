"""Creating a system by name, and saving and loading a trained one."""

import importlib
import inspect
import json
from pathlib import Path
from typing import Any

from ..core import paths
from ..core.errors import UserError
from ..core.files import staged, write_json
from ..core.params import Params, family_of, system_config
from ..core.sources import code_hash
from .base import Record, System

FORMAT_VERSION = 1
MANIFEST = "model.json"


def system_class(family: str) -> type[System[Any]]:
    if not (Path(__file__).parent / f"{family}.py").is_file():
        raise UserError(f"params.yaml: no family {family!r}: add stages/systems/{family}.py")
    found: type[System[Any]] = importlib.import_module(f".{family}", __package__).SYSTEM
    return found


def create_system(params: Params, name: str) -> System[Any]:
    cls = system_class(family_of(params, name))
    return cls(name, system_config(params, name, cls.Config))


def save_system(system: System[Any], folder: Path, outcome: Record) -> Record:
    """Write the model and its manifest, and return the manifest."""
    source = Path(inspect.getfile(type(system)))
    manifest = {
        "format_version": FORMAT_VERSION,
        "name": system.name,
        "family": source.stem,
        **outcome,
        **system.provenance(),
        # Later stages depend on the model alone, so it must change when the system's code does.
        "code": code_hash(source),
        "settings": system.config.model_dump(mode="json"),
    }
    with staged(folder) as draft:
        draft.mkdir()
        system.save(draft)
        write_json(draft / MANIFEST, manifest)
    return manifest


def load_system(params: Params, name: str) -> System[Any]:
    """The model as it was trained, on the device and at the precision that `params` asks for."""
    family_of(params, name)
    folder = paths.model(name)
    if not (folder / MANIFEST).is_file():
        raise UserError(
            f"{name} has no trained model in {folder}. Train it with `dvc repro score_dev@{name}`,"
            " or fetch it with `dvc pull` if you share a remote."
        )
    manifest = json.loads((folder / MANIFEST).read_bytes())
    if manifest["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{folder} has model format {manifest['format_version']}, and this ambistory reads"
            f" up to {FORMAT_VERSION}: upgrade ambistory"
        )
    settings = manifest["settings"]
    settings |= {key: params[key] for key in ("device", "precision") if key in settings}
    cls = system_class(manifest["family"])
    system = cls(name, cls.Config.model_validate(settings))
    system.load(folder)
    return system
