"""Writing outputs whole or not at all, and hashing them."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from .errors import NO_ROOM, UserError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write a file or folder at. It replaces `target` only if the block succeeds."""
    with watching_space(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            draft = Path(scratch) / target.name
            with watching_space(target):  # while the draft still takes up its room
                yield draft
            if draft.is_dir() and target.is_dir():
                shutil.rmtree(target)
            draft.replace(target)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """As `staged`, for a folder that must be absent or empty."""
    if not target.exists():
        with staged(target.resolve()) as draft:
            yield draft
        return
    if not target.is_dir() or any(target.iterdir()):
        raise UserError(f"{target} already exists and is not an empty folder")
    # It is filled, not replaced, since the user's shell may be in it.
    with (
        tempfile.TemporaryDirectory(dir=target, prefix=".partial-") as scratch,
        watching_space(target),
    ):
        yield (draft := Path(scratch).resolve() / "draft")
        for child in draft.iterdir():
            child.rename(target / child.name)


@contextmanager
def watching_space(target: Path) -> Iterator[None]:
    """torch and safetensors each have their own error for a full disk, and torch's hides it."""
    try:
        yield
    except Exception as error:
        folder = next(parent for parent in target.absolute().parents if parent.exists())
        named = any(os.strerror(code) in str(error) for code in NO_ROOM)
        if named or (not isinstance(error, UserError) and shutil.disk_usage(folder).free < 2**16):
            raise UserError(f"the disk is full, so {target} was not written") from None
        raise


def user_cache() -> Path:
    """For what all of a user's workspaces, experiments and nightly runs share."""
    return Path(os.environ.get("AMBISTORY_CACHE") or user_cache_path("ambistory")).expanduser()


def json_text(value: object) -> str:
    """JSON as every file of the pipeline has it."""
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def write_text(path: Path, text: str) -> None:
    """Write a file, whole or not at all."""
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: object) -> None:
    """Write a JSON file, whole or not at all."""
    write_text(path, json_text(value))


def digest(value: object) -> str:
    """The sha256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def visible_files(folder: Path) -> dict[str, Path]:
    """By relative name, without what git, a download or Python leaves beside them."""
    named = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {
        name.as_posix(): path
        for name, path in named.items()
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def content_hash(path: Path) -> str:
    """Of a file or a folder."""
    if path.is_dir():
        return digest({name: content_hash(file) for name, file in visible_files(path).items()})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
