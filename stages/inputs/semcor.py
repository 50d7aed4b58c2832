"""Contests from SemCor: a sentence's tagged sense, against another that WordNet gives its word."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.stories import Story
from .nltk_corpora import corpus_root
from .wordnet import open_wordnet

FILES = r"brown./tagfiles/br-.*\.xml"
PARTS_OF_SPEECH = {"1": "n", "2": "v"}  # by the digit in a sense key
SHORTEST, LONGEST = 7, 28  # tokens
SENTENCES_A_SENSE = 2  # so that a sense's frequency gives nothing away


class SenseKeys:
    """In WordNet's place, so that nltk hands over each tag as it is: Debian's has no key index."""

    def lemma_from_key(self, key: str) -> str:
        return key


def open_semcor(folder: Path | None = None) -> Any:
    import nltk
    from nltk.corpus.reader import SemcorCorpusReader

    if folder:
        if not any(folder.glob("brown?/tagfiles/br-*.xml")):
            raise UserError(
                f"{folder} is not in SemCor's format: it has no brown1/tagfiles/br-*.xml"
            )
        nltk.data.path.append(root := str(folder.resolve()))
    else:
        root = corpus_root("semcor")
    return SemcorCorpusReader(root, FILES, SenseKeys())


def _uses(semcor: Any) -> Iterator[tuple[str, str, list[str]]]:
    """The sense key, word and sentence of each tagged noun or verb that is once in its sentence."""
    for file in semcor.fileids():
        semcor.open(file).close()  # its XML view would hide why nltk refuses a file
        for chunks in semcor.tagged_sents(file, tag="sem"):
            tokens = [t for c in chunks for t in (c.leaves() if hasattr(c, "leaves") else c)]
            if SHORTEST <= len(tokens) <= LONGEST:
                lowered = [token.lower() for token in tokens]
                for chunk in (c for c in chunks if hasattr(c, "label") and len(c) == 1):
                    key, word = chunk.label(), chunk[0]  # a name is a tree, not a word
                    is_tagged = key.partition("%")[2][:1] in PARTS_OF_SPEECH
                    is_word = isinstance(word, str) and word.isalpha()
                    if is_tagged and is_word and lowered.count(word.lower()) == 1:
                        yield key, word, tokens


def _definition(sense: Any) -> str:
    """nltk leaves behind the semicolons and authors of the examples that it takes out."""
    return re.sub(r"; *(;|--).*|[; ]+$", "", sense.definition())


def read_contests(folder: Path | None = None) -> list[tuple[Story, Story]]:
    """The tagged sense and its rival, shuffled, so that the first of them are a fair sample.

    `folder` holds semcor/ and wordnet/. Without it, they are installed or downloaded.
    """
    from nltk.tokenize.treebank import TreebankWordDetokenizer

    semcor = open_semcor(folder and folder / "semcor")
    wordnet = open_wordnet(folder and folder / "wordnet")
    uses = defaultdict(list)
    for key, word, tokens in _uses(semcor):
        uses[key].append((word, tokens))
    chooser, join, found = random.Random(0), TreebankWordDetokenizer().detokenize, {}
    for key in sorted(uses):
        lemma, _, place = key.partition("%")
        lemmas = wordnet.lemmas(lemma, PARTS_OF_SPEECH[place[0]])
        senses = {one.key(): one.synset() for one in lemmas if one.name() == lemma}
        if key not in senses:
            continue
        apart = sorted(k for k, other in senses.items() if other.lexname() != senses[key].lexname())
        rivals = [other for other in apart if other in uses] or apart
        for word, tokens in chooser.sample(uses[key], min(len(uses[key]), SENTENCES_A_SENSE)):
            if rivals:
                pair, sentence = (senses[key], senses[chooser.choice(rivals)]), join(tokens)
                shown = all(sense.examples() for sense in pair)  # or having one would be a clue
                tagged, rival = (
                    Story(word, _definition(s), s.examples()[0] if shown else "", "", sentence, "")
                    for s in pair
                )
                if tagged.judged_meaning != rival.judged_meaning:
                    found[word, sentence] = tagged, rival
    return chooser.sample(list(found.values()), len(found))
