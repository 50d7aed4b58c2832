"""Finding the rows of one file that copy, or nearly copy, a story of another."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

from ..core.stories import Story
from .corpus import Corpus, story_key

Words = frozenset[str]
# Word overlap (Jaccard) from which two texts are one. Between the corpus's splits, the largest
# is 0.31 for a precontext with its sentence, and 0.5 for a sentence alone.
SAME_STORY, SAME_SENTENCE = 0.5, 0.65


def words_of(*texts: str) -> Words:
    """The distinct words of these texts, without their case or punctuation."""
    return frozenset(re.findall(r"[^\W_]+", " ".join(texts).casefold()))


class Neighbours:
    """An index of sets of words, which finds one whose overlap with another reaches `threshold`.

    `places` says where each set came from. Sets that overlap enough share two of their rarest
    words, so only such pairs are indexed. Few stories have any one pair, which keeps the cost in
    step with their number.
    """

    def __init__(self, places: dict[Words, str], threshold: float) -> None:
        self.places = places
        self.threshold = threshold
        self.longest = max(map(len, places), default=0)
        self.frequency = Counter(word for words in places for word in words)
        self.sets_with: dict[tuple[str, str], list[Words]] = defaultdict(list)
        for words in places:
            for pair in self._rarest_pairs(words):
                self.sets_with[pair].append(words)
        self.answers: dict[Words, str | None] = {}

    def _rarest_pairs(self, words: Words) -> Iterable[tuple[str, str]]:
        least_shared = math.ceil(self.threshold * len(words) - 1e-9)
        most_unshared = len(words) - least_shared
        # Every set ends in "", so that one word in common also makes a pair.
        ordered = [*sorted(words, key=lambda word: (self.frequency[word], word)), ""]
        rarest = ordered[: most_unshared + 2]
        return combinations([word for word in rarest if word in self.frequency or not word], 2)

    def candidates(self, words: Words) -> list[Words]:
        """The indexed sets that may overlap enough with `words`. No other does."""
        if self.threshold * len(words) > self.longest:
            return []
        found = []
        for pair in self._rarest_pairs(words):
            found += self.sets_with.get(pair, [])
        return list(dict.fromkeys(found))

    def place_of(self, words: Words) -> str | None:
        """The place of an indexed set that overlaps enough with `words`, if there is one."""
        if words not in self.answers:
            self.answers[words] = self.places.get(words) or self._search(words)
        return self.answers[words]

    def _search(self, words: Words) -> str | None:
        for other in self.candidates(words):
            shared = len(words & other)
            if shared >= self.threshold * (len(words) + len(other) - shared):
                return self.places[other]
        return None


class HeldOut:
    """The stories of some corpora, indexed so that a copy of one can be traced to its row."""

    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self.exact: dict[str, str] = {}
        stories: dict[Words, str] = {}
        sentences: dict[Words, str] = {}
        # Backwards, so that a story is named by its first row.
        for corpus in reversed(corpora):
            for row in reversed(corpus.rows):
                story, place = row.story, f"{corpus.name} {row.place}"
                self.exact[story_key(story)] = place
                stories[words_of(story.precontext, story.sentence)] = place
                sentences[words_of(story.sentence)] = place
        self.stories = Neighbours(stories, SAME_STORY)
        self.sentences = Neighbours(sentences, SAME_SENTENCE)

    def original_of(self, story: Story) -> str | None:
        """The file and row that a story copies, however its text is spread over the fields."""
        if not self.exact:
            return None
        if place := self.exact.get(story_key(story)):
            return place
        parts = (story.precontext, story.sentence, story.ending)
        for texts in ((story.precontext, story.sentence), (story.precontext,), parts):
            if place := self.stories.place_of(words_of(*texts)):
                return place
        sentences = [story.sentence]
        for part in parts:
            sentences += re.findall(r"[^.!?]+", part)
        for sentence in sentences:
            if place := self.sentences.place_of(words_of(sentence)):
                return place
        return None
