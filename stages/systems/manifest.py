"""model.json, which says what a saved model is and what made it."""

import json
from pathlib import Path

from ..core.errors import UserError
from .base import Record

# 2 added `plan`, `weights_sha256` and `probes`, and models that are made of other models.
FORMAT_VERSION = 2
MANIFEST = "model.json"


def read_manifest(folder: Path) -> Record:
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} is not a model: it has no {MANIFEST}")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version, _ = int(manifest["format_version"]), manifest["name"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{folder / MANIFEST} is not an ambistory model's: {error!r}") from None
    if version > FORMAT_VERSION:
        raise UserError(
            f"{folder} has model format {version}, and this ambistory reads up to"
            f" {FORMAT_VERSION}: upgrade ambistory"
        )
    return manifest
