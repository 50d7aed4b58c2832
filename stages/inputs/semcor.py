"""Contests from SemCor: a sentence's tagged sense, against another that WordNet gives its word."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import UserError
from ..core.stories import Story
from .nltk_corpora import corpus_root
from .wordnet import open_wordnet

FILES = r"brown./tagfiles/br-.*\.xml"
PARTS_OF_SPEECH = {"1": "n", "2": "v"}  # by the digit in a sense key
SHORTEST, LONGEST = 7, 28  # tokens
SENTENCES_A_SENSE = 2  # so that a sense's frequency gives nothing away


class SenseKeys:
    """Stands in for WordNet, so that nltk's SemCor reader gives each tag as its sense key.

    The real one would look keys up in an index that Debian's WordNet lacks.
    """

    def lemma_from_key(self, key: str) -> str:
        """The key itself, such as `bank%1:14:00::`."""
        return key


def open_semcor(folder: Path | None = None) -> Any:
    """nltk's reader of the SemCor in `folder`, or else of the installed or downloaded one."""
    import nltk
    from nltk.corpus.reader import SemcorCorpusReader

    if folder:
        if not any(folder.glob("brown?/tagfiles/br-*.xml")):
            raise UserError(
                f"{folder} is not in SemCor's format: it has no brown1/tagfiles/br-*.xml"
            )
        root = str(folder.resolve())
        nltk.data.path.append(root)
    else:
        root = corpus_root("semcor")
    return SemcorCorpusReader(root, FILES, SenseKeys())


class _Use(NamedTuple):
    """A word in a sentence, and the key of the sense that SemCor tags it with."""

    key: str
    word: str
    tokens: list[str]


def _uses(semcor: Any) -> Iterator[_Use]:
    for file in semcor.fileids():
        semcor.open(file).close()  # its XML view would hide why nltk refuses a file
        for chunks in semcor.tagged_sents(file, tag="sem"):
            yield from _uses_in_sentence(chunks)


def _uses_in_sentence(chunks: list[Any]) -> Iterator[_Use]:
    """Each tagged noun or verb that occurs once. A tagged chunk is a tree, and another a list."""
    tokens = []
    for chunk in chunks:
        tokens += chunk.leaves() if hasattr(chunk, "leaves") else chunk
    if not SHORTEST <= len(tokens) <= LONGEST:
        return
    lowered = [token.lower() for token in tokens]
    for chunk in chunks:
        if not hasattr(chunk, "label") or len(chunk) != 1:
            continue
        key, word = chunk.label(), chunk[0]
        is_noun_or_verb = key.partition("%")[2][:1] in PARTS_OF_SPEECH
        is_word = isinstance(word, str) and word.isalpha()  # a name is a tree, not a word
        if is_noun_or_verb and is_word and lowered.count(word.lower()) == 1:
            yield _Use(key, word, tokens)


def _senses_of_lemma(wordnet: Any, key: str) -> dict[str, Any]:
    """The synsets of a sense key's lemma in its part of speech, each by its own key."""
    name, _, position = key.partition("%")
    lemmas = wordnet.lemmas(name, PARTS_OF_SPEECH[position[0]])
    return {lemma.key(): lemma.synset() for lemma in lemmas if lemma.name() == name}


def _definition(sense: Any) -> str:
    """nltk leaves behind the semicolons and authors of the examples that it takes out."""
    return re.sub(r"; *(;|--).*|[; ]+$", "", sense.definition())


def _contest(word: str, sentence: str, tagged: Any, rival: Any) -> tuple[Story, Story]:
    # If only one sense had an example, that would be a clue.
    both_have_examples = tagged.examples() and rival.examples()

    def story(sense: Any) -> Story:
        example = sense.examples()[0] if both_have_examples else ""
        return Story(word, _definition(sense), example, precontext="", sentence=sentence, ending="")

    return story(tagged), story(rival)


def read_contests(folder: Path | None = None) -> list[tuple[Story, Story]]:
    """Pairs of a sentence with its tagged sense, and the same sentence with a rival sense.

    They are shuffled, the same way every time, so that the first of them are a fair sample.
    `folder` holds semcor/ and wordnet/. Without it, they are installed or downloaded.
    """
    from nltk.tokenize.treebank import TreebankWordDetokenizer

    semcor = open_semcor(folder / "semcor" if folder else None)
    wordnet = open_wordnet(folder / "wordnet" if folder else None)
    uses = defaultdict(list)
    for use in _uses(semcor):
        uses[use.key].append(use)
    chooser, detokenizer = random.Random(0), TreebankWordDetokenizer()
    contests = {}
    for key in sorted(uses):
        senses = _senses_of_lemma(wordnet, key)
        if key not in senses:
            continue
        # Senses from one lexicographer file are too close to call one of them wrong.
        distant = sorted(k for k in senses if senses[k].lexname() != senses[key].lexname())
        attested = [other for other in distant if other in uses]
        rivals = attested or distant
        chosen = chooser.sample(uses[key], min(len(uses[key]), SENTENCES_A_SENSE))
        if not rivals:
            continue
        for use in chosen:
            sentence = detokenizer.detokenize(use.tokens)
            tagged, rival = _contest(
                use.word, sentence, senses[key], senses[chooser.choice(rivals)]
            )
            if tagged.judged_meaning != rival.judged_meaning:
                contests[use.word, sentence] = tagged, rival
    return chooser.sample(list(contests.values()), len(contests))
