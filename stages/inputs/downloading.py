"""Reading a file from a folder or over HTTP, within the size limit."""

import os
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import DOWNLOAD_FAILED, UserError
from .limits import MAX_BYTES, too_large

CHUNK = 2**20
BEHIND_A_PROXY = "Behind a proxy, set HTTPS_PROXY."


def read_chunks(location: str, advice: str) -> Iterator[bytes]:
    """The bytes at a path or a URL, a megabyte at a time, up to the size limit.

    `advice` ends the message if a download fails, and says how to do without it.
    """
    is_url = location.startswith(("http://", "https://"))
    chunks = _download(location, advice) if is_url else _read(location)
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > MAX_BYTES:
            raise too_large(location)
        yield chunk


def _read(path: str) -> Iterator[bytes]:
    with Path(path).expanduser().open("rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_BYTES:
            raise too_large(path)
        while chunk := file.read(CHUNK):
            yield chunk


def _download(url: str, advice: str) -> Iterator[bytes]:
    import requests

    try:
        with requests.get(url, stream=True, timeout=30) as response:
            response.raise_for_status()
            if int(response.headers.get("Content-Length", 0)) > MAX_BYTES:
                raise too_large(url)
            yield from response.iter_content(CHUNK)
    except requests.RequestException as error:
        raise UserError(f"{DOWNLOAD_FAILED}: {url}: {error}\n{BEHIND_A_PROXY} {advice}") from None
