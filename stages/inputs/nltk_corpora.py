"""Finding one of nltk's corpora on this machine, or else downloading it from nltk's index.

nltk's own downloader refuses a proxy and any mirror on a private network, so the corpus comes the
way that AmbiStory does.
"""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from xml.etree import ElementTree

from ..core.errors import DOWNLOAD_FAILED, UserError
from ..core.files import staged, user_cache
from .downloading import read_chunks

INDEX_VARIABLE = "AMBISTORY_NLTK_INDEX"
INDEX = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/index.xml"


def installed_corpus(name: str) -> Any:
    """nltk's pointer to a corpus that is in its own folders, as a folder or a zip. Or None."""
    import nltk

    for place in (f"corpora/{name}", f"corpora/{name}.zip/{name}/"):
        with suppress(LookupError):
            return nltk.data.find(place)
    return None


def corpus_root(name: str) -> Any:
    """nltk's pointer to a corpus, which is downloaded unless it is installed."""
    import nltk

    if (installed := installed_corpus(name)) is not None:
        return installed
    archive = user_cache().resolve() / "nltk" / f"{name}.zip"
    if not archive.is_file():
        download(name, archive)
    nltk.data.path.append(str(archive.parent))  # nltk reads nothing outside its path
    return nltk.data.ZipFilePathPointer(str(archive), f"{name}/")


def download(name: str, target: Path) -> None:
    """The corpus's zip, checked against the index's checksum."""
    index = os.environ.get(INDEX_VARIABLE) or INDEX
    advice = (
        f"To use a mirror, set {INDEX_VARIABLE} to its index.xml. To use a copy, set NLTK_DATA to"
        f" a folder that has corpora/{name}, and that only you can write to."
    )
    try:
        packages = ElementTree.fromstring(b"".join(read_chunks(index, advice)))
    except ElementTree.ParseError as error:
        raise UserError(f"{index} is not an index of nltk's: {error}. {advice}") from None
    package = packages.find(f"packages/package[@id='{name}'][@url]")
    if package is None:
        raise UserError(f"{index} lists no package {name}. {advice}")
    url = urljoin(index, package.attrib["url"])
    print(f"downloading {name} from {url}", file=sys.stderr)
    content = b"".join(read_chunks(url, advice))
    if "sha256_checksum" in package.attrib:
        intact = hashlib.sha256(content).hexdigest() == package.get("sha256_checksum")
    else:
        intact = hashlib.md5(content, usedforsecurity=False).hexdigest() == package.get("checksum")
    if not intact:
        raise UserError(f"{DOWNLOAD_FAILED}: {url} does not have the checksum that {index} gives")
    # nltk refuses what others can write to.
    target.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with staged(target) as draft:
        draft.write_bytes(content)
        draft.chmod(0o600)
