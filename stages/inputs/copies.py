"""Finding the rows of one file that copy, or nearly copy, a story of another."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

from .corpus import Corpus, Row, story_key

Words = frozenset[str]
# Word overlap (Jaccard) from which two texts are one. Between the corpus's splits, the largest
# is 0.31 for a precontext with its sentence, and 0.5 for a sentence alone.
SAME_STORY, SAME_SENTENCE = 0.5, 0.65


def words_of(*texts: object) -> Words:
    text = " ".join(text for text in texts if isinstance(text, str))
    return frozenset(re.findall(r"[^\W_]+", text.casefold()))


class Neighbours:
    """Sets that overlap enough share two of their rarest words, so only such pairs are indexed.

    Few stories have any one pair, which keeps the cost in step with their number.
    """

    def __init__(self, places: dict[Words, str], threshold: float) -> None:
        self.places, self.threshold = places, threshold
        self.longest = max(map(len, places), default=0)
        self.frequency = Counter(word for words in places for word in words)
        self.holding: dict[tuple[str, str], list[Words]] = defaultdict(list)
        for words in places:
            for pair in self._rarest_pairs(words):
                self.holding[pair].append(words)
        self.found: dict[Words, str | None] = {}

    def _rarest_pairs(self, words: Words) -> Iterable[tuple[str, str]]:
        # Every set ends in "", so that one word in common also makes a pair.
        ordered = [*sorted(words, key=lambda word: (self.frequency[word], word)), ""]
        rarest = ordered[: len(words) - math.ceil(self.threshold * len(words) - 1e-9) + 2]
        return combinations([word for word in rarest if word in self.frequency or not word], 2)

    def candidates(self, words: Words) -> Iterable[Words]:
        pairs = self._rarest_pairs(words) if self.threshold * len(words) <= self.longest else ()
        return dict.fromkeys(other for pair in pairs for other in self.holding.get(pair, ()))

    def place_of(self, words: Words) -> str | None:
        if words not in self.found:
            near = (
                self.places[other]
                for other in self.candidates(words)
                if (shared := len(words & other))
                >= self.threshold * (len(words) + len(other) - shared)
            )
            self.found[words] = self.places.get(words) or next(near, None)
        return self.found[words]


class HeldOut:
    def __init__(self, corpora: Sequence[Corpus]) -> None:
        # Backwards, so that a story is named by its first row.
        rows = [(row, f"{c.name} {row['place']}") for c in corpora for row in c.rows][::-1]
        self.exact = {story_key(row): place for row, place in rows}
        stories = {words_of(row["precontext"], row["sentence"]): place for row, place in rows}
        self.stories = Neighbours(stories, SAME_STORY)
        self.sentences = Neighbours({words_of(r["sentence"]): at for r, at in rows}, SAME_SENTENCE)

    def original_of(self, row: Row) -> str | None:
        """The file and row whose story this one has, however its text is spread over the fields."""
        if not self.exact:
            return None
        parts = [str(row[field] or "") for field in ("precontext", "sentence", "ending")]
        pieces = [parts[1], *(p for part in parts for p in re.findall(r"[^.!?]+", part))]
        stories = (words_of(*parts[:2]), words_of(parts[0]), words_of(*parts))
        found = (
            self.exact.get(story_key(row)),
            *map(self.stories.place_of, stories),
            *(self.sentences.place_of(words_of(piece)) for piece in pieces),
        )
        return next(filter(None, found), None)
