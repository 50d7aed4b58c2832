"""A folder that rates on its own: writing one, and loading one or a saved model's."""

import os
import re
import shutil
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ..core.errors import UserError
from ..core.files import content_hash, visible_files, write_json
from ..core.params import Strict, parse
from ..systems import store
from ..systems.base import System
from ..systems.manifest import FORMAT_VERSION, MANIFEST, read_manifest
from ..workspace.release import is_workspace
from ..workspace.settings import Name, Weight
from .families import store_of
from .model import Model, Part

MEMBERS, CHECKPOINTS = "members", "checkpoints"
# What a checkpoint needs: weights, settings and vocabularies, and no code.
DATA_FILES = (".safetensors", ".bin", ".json", ".model", ".txt")


class Map(Strict):
    inputs: Annotated[list[float], Field(min_length=2)]
    outputs: list[float]


class Derived(Strict):
    """The manifest of a calibration or an ensemble."""

    format_version: int
    name: Name
    parents: Annotated[list[Name], Field(min_length=1)]
    calibration: Map | None = None
    weights: dict[Name, Weight] | None = None


def write_pack(whole: Part, target: Path) -> None:
    """The whole is at the top, and each other part in members/."""
    for part in whole.walk():
        folder = target if part is whole else target / MEMBERS / part.name
        if part.folder:
            shutil.copytree(part.folder, folder, copy_function=shutil.copyfile)
            manifest = _with_checkpoint(part, part.folder, target)
        else:
            key = "calibration" if "calibration" in part.record else "weights"
            manifest = {"format_version": FORMAT_VERSION, "name": part.name, key: part.record[key]}
            manifest["parents"] = [parent.name for parent in part.parents]
        write_json(folder / MANIFEST, manifest)


def _with_checkpoint(part: Part, folder: Path, pack: Path) -> dict[str, Any]:
    """A checkpoint that is a folder travels too, under a name that shows no path of the user's."""
    if not (source := store.checkpoint_folder(part.record, folder)):
        return part.record
    old, new = (
        part.record["settings"]["encoder"]["checkpoint"],
        f"{CHECKPOINTS}/{content_hash(source)[:16]}",
    )
    for name, file in visible_files(source).items():
        if file.suffix in DATA_FILES and (file.suffix != ".bin" or "model" in file.name):
            (pack / new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, pack / new / name)

    def renamed(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {k: new if (k, v) == ("checkpoint", old) else renamed(v) for k, v in value.items()}

    return renamed(part.record)


def read_pack(pack: Path) -> Part:
    def read(folder: Path, within: tuple[str, ...]) -> Part:
        manifest = read_manifest(folder)
        if "parents" not in manifest:
            if not (isinstance(manifest.get("settings"), dict) and manifest.get("family")):
                raise UserError(f"{folder / MANIFEST} names no family and settings")
            return Part(manifest, folder)
        made = parse(Derived, manifest, "a packed model", folder / MANIFEST)
        if made.calibration:
            fits = len(made.calibration.inputs) == len(made.calibration.outputs)
        else:
            fits = list(made.weights or ()) == made.parents
        if not fits or made.name in within:
            raise UserError(f"{folder / MANIFEST} is damaged: its parts do not fit together")
        parents = [read(pack / MEMBERS / name, (*within, made.name)) for name in made.parents]
        return Part(made.model_dump(exclude_none=True), None, parents)

    return read(pack, ())


def _find(source: str | os.PathLike[str]) -> Path:
    """A folder, or else a Hugging Face name with an optional `@revision`."""
    name = os.fspath(source)
    if Path(name).is_dir():
        return Path(name).resolve()
    # A mistyped path must not be sent to the hub as a name.
    is_name = isinstance(source, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+(@[\w./-]+)?", name)
    if not is_name or Path(name.partition("/")[0]).exists():
        raise UserError(f"{name}: no such folder")
    from huggingface_hub import hf_hub_download, is_offline_mode, snapshot_download

    name, _, revision = name.partition("@")
    try:
        commit = Path(hf_hub_download(name, MANIFEST, revision=revision or None)).parent.name
        wanted = [f"*{suffix}" for suffix in DATA_FILES]
        return Path(
            snapshot_download(
                name, revision=commit, allow_patterns=wanted, local_files_only=is_offline_mode()
            )
        )
    except Exception as error:  # the hub's errors and its HTTP library's share no base
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"{name} is not a folder, nor an ambistory model on the hub: {cause}"
        ) from None


def load_model(source: str | os.PathLike[str], **runtime: str) -> Model:
    pack = _find(source)
    # A user's own family comes from the workspace that holds the model, or that they are in.
    homes = [pack.parents[2]] if pack.parts[-3:-1] == ("data", "models") else []
    homes = [h for h in (*homes, Path.cwd()) if is_workspace(h) and not h.is_relative_to(pack)]

    def open_system(folder: Path) -> System[Any]:
        manifest = read_manifest(folder)
        family, settings = str(manifest["family"]), manifest["settings"]
        stores = [store] if store.has_family(family) else map(store_of, homes)
        if not (found := next((s for s in stores if s.has_family(family)), None)):
            raise UserError(
                f"{manifest['name']} is of the family {family}, which is not built in: load it in"
                f" a workspace that has stages/systems/{family}.py"
            )
        # What it was trained with, unless that needs a GPU which may not be here.
        portable = {"device": "cpu" if settings.get("device") == "cpu" else "auto"}
        portable |= {"precision": "auto"} if settings.get("precision") == "fp16" else {}
        return found.load_system(folder, **portable | runtime)

    return Model(read_pack(pack), open_system)
