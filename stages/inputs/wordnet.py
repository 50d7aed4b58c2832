"""A homonym's WordNet synonyms: from the `synonyms` stage's cache, or else looked up."""

import hashlib
import io
import json
import os
import warnings
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from .nltk_corpora import corpus_root, installed_corpus

MAX_SYNONYMS = 4
DEBIAN_WORDNET = "/usr/share/wordnet"
LEXICOGRAPHER_FILES = 45
PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")
DATABASE = sorted(
    name for pos in PARTS_OF_SPEECH for name in (f"data.{pos}", f"index.{pos}", f"{pos}.exc")
)
# WordNet 3.0 as Debian and as nltk ship it, by `wordnet_digest`.
STANDARD_DIGESTS = (
    "54845e2197ebe631a9c7a69a2f172f06af3896194e0f0702be3d37fbfa01ef1c",
    "516743a1807cc294bbabe1d6270f234a5cfc8bf6d7e1f5555886c37751059ac2",
)


def _system_folder() -> Path:
    return Path(os.environ.get("WNSEARCHDIR", DEBIAN_WORDNET))


def installed_wordnet() -> Path | None:
    """The folder or zip that `open_wordnet` would read, or None if it would use its download."""
    if (_system_folder() / "index.noun").is_file():
        return _system_folder().resolve()
    if (pointer := installed_corpus("wordnet")) is None:
        return None
    return Path(pointer.zipfile.filename if hasattr(pointer, "zipfile") else pointer.path)


def wordnet_digest(copy: Path) -> str:
    """A hash of the words and senses in a folder or zip of WordNet."""
    folder = copy if copy.is_dir() else zipfile.Path(copy, "wordnet/")
    digest = hashlib.sha256()
    for name in DATABASE:
        if (folder / name).is_file():
            digest.update((folder / name).read_bytes())
    return digest.hexdigest()


@cache
def open_wordnet(given: Path | None = None) -> Any:
    """WordNet 3.0 from a `given` folder, an installed copy, or else nltk's download."""
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class Reader(WordNetCorpusReader):  # type: ignore[misc]
        def open(self, file: str) -> Any:
            # Debian ships no `lexnames`. The reader wants its numbering, and we never show a name.
            if file == "lexnames":
                return io.StringIO("".join(f"{i} file{i} 0\n" for i in range(LEXICOGRAPHER_FILES)))
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            return None

    folder = (given or _system_folder()).resolve()
    if given and not (folder / "index.noun").is_file():
        raise UserError(f"{given} is not in WordNet's format: it has no index.noun")
    if (folder / "index.noun").is_file():
        nltk.data.path.append(root := str(folder))
    else:
        root = corpus_root("wordnet")
    with warnings.catch_warnings(action="ignore"):  # about multilingual data
        return Reader(root, None)


def look_up(homonym: str) -> list[str]:
    """One synonym per synset, in WordNet's order, never the homonym or its base form."""
    wordnet = open_wordnet()
    word = homonym.lower().replace(" ", "_")
    taken = {word, *(form for pos in "nvar" for form in wordnet._morphy(word, pos))}
    synonyms = []
    for synset in wordnet.synsets(word):
        if fresh := [name for name in synset.lemma_names() if name.lower() not in taken]:
            taken.add(fresh[0].lower())
            synonyms.append(fresh[0].replace("_", " "))
    return synonyms[:MAX_SYNONYMS]


class Synonyms(dict[str, list[str]]):
    """The cache, which looks up a homonym that it does not hold."""

    def __init__(self) -> None:
        self.looked_up: dict[str, list[str]] = {}

    def read(self, cache: Path | None) -> None:
        """Add the synonyms in a JSON file, if there is one."""
        if cache and cache.is_file():
            self.update(json.loads(cache.read_bytes()))

    def __missing__(self, homonym: str) -> list[str]:
        self[homonym] = self.looked_up[homonym] = look_up(homonym)
        return self[homonym]
