"""An export's folder, in which only the files that an export wrote may be replaced."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..core.errors import UserError, first_few
from ..core.files import content_hash, digest, json_text, staged

PROVENANCE = "provenance.json"
EXPORTED_NAME = re.compile(r"(figures/)?[\w-]+\.(tex|csv|pdf)")


def _untouched(folder: Path) -> set[str]:
    """The last export's files that are still as it wrote them, its provenance among them."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        provenance = json.loads((folder / PROVENANCE).read_bytes())
        if provenance.pop("own_sha256") == digest(provenance):
            return {PROVENANCE} | {
                name
                for name, checksum in provenance["files_sha256"].items()
                if EXPORTED_NAME.fullmatch(name) and _has_checksum(folder / name, checksum)
            }
    return set()


def _has_checksum(file: Path, checksum: str) -> bool:
    return file.is_file() and content_hash(file) == checksum


def write_export(folder: Path, files: Mapping[str, bytes], described: Mapping[str, object]) -> None:
    """Write the files and their provenance, and delete those of the last export that are left."""
    checksums = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
    provenance = {**described, "files": list(checksums), "files_sha256": checksums}
    provenance["own_sha256"] = digest(provenance)
    contents = {**files, PROVENANCE: json_text(provenance).encode()}
    replaceable = _untouched(folder)
    in_the_way = [
        name
        for name, content in contents.items()
        if os.path.lexists(folder / name)
        and name not in replaceable
        and not _has_checksum(folder / name, hashlib.sha256(content).hexdigest())
    ]
    if in_the_way:
        raise UserError(
            f"nothing was written, as {folder} has files that are yours or have been edited:"
            f" {first_few(in_the_way)}. Move them away, or export to another folder."
        )
    for name in replaceable - set(contents):
        (folder / name).unlink()
    for name, content in contents.items():
        with staged(folder / name) as draft:
            draft.write_bytes(content)
