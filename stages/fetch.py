"""Bring the three corpus files into data/raw, all of them verified or none."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import requests

from .core.errors import DOWNLOAD_FAILED, UserError, run
from .core.files import staged
from .inputs.limits import MAX_BYTES, too_large
from .workspace import paths
from .workspace.settings import Data, read_settings

CHUNK = 2**20


def read_chunks(location: str) -> Iterator[bytes]:
    if not location.startswith(("http://", "https://")):
        with Path(location).expanduser().open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise too_large(location)
            yield from iter(lambda: file.read(CHUNK), b"")
        return
    try:
        with requests.get(location, stream=True, timeout=30) as response:
            response.raise_for_status()
            if int(response.headers.get("Content-Length", 0)) > MAX_BYTES:
                raise too_large(location)
            yield from response.iter_content(CHUNK)
    except requests.RequestException as error:
        raise UserError(
            f"{DOWNLOAD_FAILED}: {location}: {error}\n"
            "To use a copy, set AMBISTORY_DATA to its folder or base URL."
        ) from None


def fetch(location: str, target: Path, expected: str | None) -> None:
    digest = hashlib.sha256()
    with target.open("wb") as file:
        for chunk in read_chunks(location):
            digest.update(chunk)
            file.write(chunk)
            if file.tell() > MAX_BYTES:
                raise too_large(location)
    if digest.hexdigest() != expected:
        raise UserError(
            f"{location}: its sha256 is {digest.hexdigest()}, but params.yaml expects {expected}."
            f" If you changed the file on purpose, put the new value in data.sha256.{target.stem}."
        )


def fetch_split(config: Data, split: str, folder: Path) -> Path:
    source, name = os.environ.get("AMBISTORY_DATA") or config.source, paths.raw(split).name
    fetch(f"{source.rstrip('/')}/{name}", folder / name, getattr(config.sha256, split))
    return folder / name


def main() -> None:
    config = read_settings().data
    with staged(paths.RAW) as draft:
        draft.mkdir()
        for split in paths.SPLITS:
            fetch_split(config, split, draft)


if __name__ == "__main__":
    run(main)
