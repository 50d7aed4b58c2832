"""Fitting a story into the length limit, and mapping characters to tokens."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ..core.errors import UserError, warn
from ..core.stories import Story

Span = tuple[int, int]
T = TypeVar("T")


def encode_within(
    story: Story, limit: int, encode: Callable[[Story], T], length: Callable[[T], int]
) -> T:
    """Encode a story, dropping words from its precontext's start, then its ending's end, to fit.

    The sense and the target sentence are never cut.
    """
    encoded = encode(story)
    if length(encoded) <= limit:
        return encoded
    before, after = story.precontext.split(), story.ending.split()

    def keeping(words: int) -> T:
        from_before = max(words - len(after), 0)
        precontext = " ".join(before[len(before) - from_before :])
        return encode(replace(story, precontext=precontext, ending=" ".join(after[:words])))

    subject = f"the story of {story.homonym!r} in {story.sentence[:60]!r}"
    if length(keeping(0)) > limit:
        raise UserError(f"{subject}: its sense and target sentence alone exceed {limit} tokens")
    fits, too_many = 0, min(len(before) + len(after), limit) + 1
    while too_many - fits > 1:
        middle = (fits + too_many) // 2
        fits, too_many = (middle, too_many) if length(keeping(middle)) <= limit else (fits, middle)
    warn(f"shortened {subject} from {length(encoded)} tokens to fit {limit}")
    return keeping(fits)


def positions_in(offsets: Sequence[Span], span: Span) -> list[int]:
    """As `tokens_in`, or the first token for characters that the tokenizer drops."""
    return tokens_in(offsets, span) or [0]


def tokens_in(offsets: Sequence[Span], span: Span) -> list[int]:
    """The positions of the tokens that overlap a span of characters."""
    return [i for i, (start, end) in enumerate(offsets) if start < span[1] and end > span[0]]
