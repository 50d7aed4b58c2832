"""Remembering what has been downloaded whole, since transformers would ask the hub at each load."""

import json
import re
from contextlib import suppress
from pathlib import Path

from ..core.errors import UserError
from ..core.files import digest, user_cache, visible_files, write_json


def _note(name: str, revision: str | None, part: str) -> Path:
    return user_cache() / "downloads" / f"{digest([name, revision, part])[:16]}.json"


def downloaded(name: str, revision: str | None, part: str) -> str | None:
    """The folder that this part of a commit was loaded from before, if it still has those files."""
    with suppress(OSError, ValueError):
        folder, files = json.loads(_note(name, revision, part).read_bytes())
        if all(Path(folder, file).is_file() for file in files):
            return str(folder)
    return None


def note_download(name: str, revision: str | None, part: str) -> None:
    """Record the folder and files of a part that has just loaded, if `revision` is a commit."""
    from huggingface_hub import try_to_load_from_cache

    if re.fullmatch("[0-9a-f]{40}", revision or ""):
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        with suppress(OSError, UserError):  # a home that is read-only is only slower
            if isinstance(config, str):
                folder = Path(config).parent
                write_json(_note(name, revision, part), [str(folder), list(visible_files(folder))])
