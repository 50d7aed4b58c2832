"""A folder that rates on its own: writing one, and loading one or a saved model's."""

import os
import re
import shutil
from pathlib import Path, PurePath
from typing import Annotated, Any

from pydantic import Field

from ..core.errors import UserError
from ..core.files import content_hash, visible_files, write_json
from ..core.manifest import (
    CARD,
    CHECKPOINTS,
    EXAMPLES,
    FORMAT_VERSION,
    MANIFEST,
    MEMBERS,
    Manifest,
    read_manifest,
    read_model_json,
)
from ..core.params import Strict, parse
from ..stats.calibration import Calibration
from ..stats.ensembles import Ensemble
from ..systems import store
from ..systems.base import System
from ..workspace.release import is_workspace
from ..workspace.settings import Name, Weight
from .families import store_of
from .model import Component, Model

HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?(@[\w./-]+)?")
# What a checkpoint needs: weights, settings and vocabularies, and no code.
DATA_FILES = (".safetensors", ".bin", ".json", ".model", ".txt", ".jinja")


class DerivedManifest(Strict):
    """The model.json of a packed calibration or an ensemble."""

    format_version: int
    name: Name
    parents: Annotated[list[Name], Field(min_length=1)]
    calibration: Calibration | None = None
    weights: dict[Name, Weight] | None = None


def write_pack(whole: Component, target: Path) -> None:
    """Write a folder that has the whole at its top, and each other component in members/."""
    for component in whole.walk():
        folder = target if component is whole else target / MEMBERS / component.name
        record = component.record
        if isinstance(record, Manifest):
            assert component.folder
            if (component.folder / EXAMPLES).exists():
                raise UserError(
                    f"{component.name} cannot be packed: it rates with worked examples, and a pack"
                    " never holds stories or ratings from the corpus"
                )
            shutil.copytree(component.folder, folder, copy_function=shutil.copyfile)
            stored = _with_checkpoint(record, component.folder, target)
        else:
            stored = DerivedManifest(
                format_version=FORMAT_VERSION,
                name=component.name,
                parents=[parent.name for parent in component.parents],
                calibration=record if isinstance(record, Calibration) else None,
                weights=record.weights if isinstance(record, Ensemble) else None,
            ).model_dump(exclude_none=True)
        write_json(folder / MANIFEST, stored)


def _with_checkpoint(manifest: Manifest, folder: Path, pack: Path) -> dict[str, Any]:
    """A checkpoint that is a folder travels too, under a name that shows no path of the user's."""
    if not (source := store.checkpoint_folder(manifest, folder)):
        return manifest.stored
    old, new = store.named_checkpoint(manifest), f"{CHECKPOINTS}/{content_hash(source)[:16]}"
    for name, file in visible_files(source).items():
        if file.suffix in DATA_FILES and (file.suffix != ".bin" or "model" in file.name):
            (pack / new / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, pack / new / name)

    def renamed(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {k: new if (k, v) == ("checkpoint", old) else renamed(v) for k, v in value.items()}

    return renamed(manifest.stored)


def read_pack(pack: Path) -> Component:
    """The components of a pack, or the one of a saved model's folder."""

    def read(folder: Path, within: tuple[str, ...]) -> Component:
        stored = read_model_json(folder)
        if "family" in stored:
            manifest = Manifest.of(stored, folder / MANIFEST)
            return Component(manifest.name, manifest, folder)
        made = parse(DerivedManifest, stored, "a packed model", folder / MANIFEST)
        record = made.calibration or Ensemble(weights=made.weights or {})
        if isinstance(record, Calibration):
            fits = len(record.inputs) == len(record.outputs)
        else:
            fits = list(record.weights) == made.parents
        if not fits or made.name in within:
            raise UserError(f"{folder / MANIFEST} is damaged: its parts do not fit together")
        parents = [read(pack / MEMBERS / name, (*within, made.name)) for name in made.parents]
        return Component(made.name, record, None, parents)

    return read(pack, ())


def _refuse_outside_checkpoint(manifest: Manifest, folder: Path, top: Path) -> None:
    """A pack's checkpoint is in the pack or on the hub, and no other path of this machine.

    A saved model that was copied bare may still name one, though not by climbing out of its folder.
    """
    if not (name := store.named_checkpoint(manifest)):
        return
    local = store.checkpoint_folder(manifest, folder)
    if not any((top / added).exists() for added in (CARD, MEMBERS, CHECKPOINTS)):
        is_allowed = ".." not in PurePath(name).parts
    elif local:
        is_allowed = local.resolve().is_relative_to(top.resolve())
    else:
        is_allowed = bool(HUB_NAME.fullmatch(name)) and not os.path.lexists(name)
    if not is_allowed:
        raise UserError(
            f"{folder / MANIFEST} names the checkpoint {name}, which is outside its folder."
            " `ambistory pack` writes a model with its checkpoint inside."
        )


def _find(source: str | os.PathLike[str]) -> Path:
    """A folder, or else a Hugging Face name with an optional `@revision`."""
    name = os.fspath(source)
    if Path(name).is_dir():
        return Path(name).resolve()
    # A mistyped path must not be sent to the hub as a name.
    is_name = isinstance(source, str) and "/" in name.partition("@")[0] and HUB_NAME.fullmatch(name)
    if not is_name or Path(name.partition("/")[0]).exists():
        raise UserError(f"{name}: no such folder")
    from huggingface_hub import hf_hub_download, is_offline_mode, snapshot_download

    name, _, revision = name.partition("@")
    try:
        commit = Path(hf_hub_download(name, MANIFEST, revision=revision or None)).parent.name
        wanted = [CARD, *(f"*{suffix}" for suffix in DATA_FILES)]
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
    """From a pack, a saved model's folder or a hub name. `runtime` is as for `load_system`."""
    top = _find(source)
    is_in_workspace = top.parts[-3:-1] == ("data", "models") and is_workspace(top.parents[2])
    # A user's own family comes from the workspace that holds the model, or that they are in.
    homes = [top.parents[2]] if is_in_workspace else []
    if is_workspace(Path.cwd()) and not Path.cwd().is_relative_to(top):
        homes.append(Path.cwd())

    def open_system(folder: Path) -> System[Any]:
        manifest = read_manifest(folder)
        family, settings = manifest.family, manifest.settings
        if not is_in_workspace:
            _refuse_outside_checkpoint(manifest, folder, top)
        stores = [store] if store.has_family(family) else map(store_of, homes)
        if not (found := next((s for s in stores if s.has_family(family)), None)):
            raise UserError(
                f"{manifest.name} is of the family {family}, which is not built in: load it in"
                f" a workspace that has stages/systems/{family}.py"
            )
        # What it was trained with, unless that needs a GPU which may not be here.
        portable = {"device": "cpu" if settings.get("device") == "cpu" else "auto"}
        portable |= {"precision": "auto"} if settings.get("precision") == "fp16" else {}
        return found.load_system(folder, **portable | runtime)

    return Model(read_pack(top), open_system)
