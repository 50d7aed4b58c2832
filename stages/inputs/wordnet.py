"""A homonym's WordNet synonyms: from the `synonyms` stage's cache, or else looked up."""

import io
import json
import os
import warnings
from functools import cache
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from .nltk_corpora import corpus_root

MAX_SYNONYMS = 4
DEBIAN_WORDNET = "/usr/share/wordnet"
LEXICOGRAPHER_FILES = 45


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

    folder = Path(given or os.environ.get("WNSEARCHDIR", DEBIAN_WORDNET)).resolve()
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
        if cache and cache.is_file():
            self.update(json.loads(cache.read_bytes()))

    def __missing__(self, homonym: str) -> list[str]:
        self[homonym] = self.looked_up[homonym] = look_up(homonym)
        return self[homonym]
