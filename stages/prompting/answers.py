"""From what a model replied to a rating.

The answer is read from the reply's text. Probabilities count only at the token of that answer.
"""

import math
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated

from pydantic import BaseModel, Field

SCALES = {"1-5": {str(n): n for n in range(1, 6)}, "yes/no": {"no": 1, "yes": 5}}
ALTERNATIVES = 20  # the most that OpenAI, Ollama and a default vLLM give
LONGEST_REPLY = 8  # tokens, by default
LEAST_CHANCE = 0.1  # that the answers must have between them, or the model meant something else

_MARKUP = r"""[\s*_`#>"'“‘(\[{]*"""
_THE_SCALE = r"(?:1\s*(?:[-–]|to)\s*5|yes\s*(?:/|or)\s*no)\b"
_LABEL = (
    r"(?:(?:the|my|their|final|usual|plausibility)\s+)*(?:rating|answer|score|plausibility)"
    rf"""(?:\s*\({_THE_SCALE}\))?[\s*_"']*(?:(?:is|was)\b)?\s*(?:[:=]|[-–—]\s)?"""
)
# All that may come before the answer. Anything more could be an argument for another one.
LEAD_IN = re.compile(
    rf"(?is)(?:\s*<think>.*?</think>)?{_MARKUP}(?:-\s+)?(?P<label>{_LABEL})?{_MARKUP}"
)
# What follows an answer, and not "10", "4.5", "3 or 4", "2 things" or "No doubt".
ANSWER_ENDS = (
    r"(?![.,]\d|[-–]\w)"
    r"(?=[ \t]*(?:$|[\n.,;:!*_`\"'”’()\]}–—-]|<)|[ \t]+(?:because|since|it)\b)"
)
OUT_OF_FIVE = re.compile(r"(?i)\s*(?:/|out of)\s*5\b")
LIST_ITEM = re.compile(r"[*_]*[.):][*_]*[ \t]+\S")

LogProbability = Annotated[float, Field(le=1)]  # rounding can take it just above 0


class Reply(BaseModel):
    """What a model said to one question."""

    text: str
    chances: list[tuple[str, LogProbability]] | None  # at the token where the answer starts
    prompt_tokens: int
    answer_tokens: int
    # A reply that 0.2.0 cached has neither of these.
    cut_off: bool | None = None  # by the limit on its tokens
    model: str = ""  # as an endpoint names the one that replied


class NoRating(Exception):
    """A reply holds no rating. The message says why."""


def answer_start(text: str) -> int:
    """Where an answer would begin, after any thinking, markup and label such as `Score:`."""
    lead_in = LEAD_IN.match(text)
    assert lead_in  # it matches nothing, at the least
    return lead_in.end()


def answering_token(text: str, tokens: Sequence[str]) -> int | None:
    """The position of the token at which the text's answer starts, if the tokens spell the text.

    Some servers put the tokens of hidden reasoning first, and some add an end token.
    """
    stream, spelt = "".join(tokens), text.strip()
    start = answer_start(spelt)
    place = re.search(rf"{re.escape(spelt)}\s*(?:<[^<>]*>\s*)?\Z", stream)
    # A token may hold a part of a character, and then only the text before it can be matched.
    if not place and (wide := re.search(r"[^\0-\x7f]", spelt[start:])):
        head = re.escape(spelt[: start + wide.start()])
        place = re.search(rf"(?:\A(?!.*</think>)|(?<=</think>))\s*(?={head})", stream, re.DOTALL)
        start += len(place[0]) if place else 0
    if not place:
        return None
    ends = accumulate(map(len, tokens))
    return next((i for i, end in enumerate(ends) if end > place.start() + start), None)


def stated_answer(reply: Reply, scale: str) -> str:
    """The one answer that the reply opens with, as the scale spells it."""
    cut_off = reply.answer_tokens >= LONGEST_REPLY if reply.cut_off is None else reply.cut_off
    lead_in, said = reply.text[: answer_start(reply.text)], reply.text[answer_start(reply.text) :]
    # "4/5" is the answer 4, and the scale's own ends are no second answer.
    said = said[:1] + re.sub(f"(?i){_THE_SCALE}", "", OUT_OF_FIVE.sub(" ", said[1:]))
    answer_pattern = re.compile(rf"(?i)(?<![\w.])({'|'.join(SCALES[scale])}){ANSWER_ENDS}")
    opening = answer_pattern.match(said)
    answer, rest = (opening[1].lower(), said[opening.end() :]) if opening else ("", "")
    # Until a word or a line follows it, "1" may yet be "10", and "4." may be "4.5".
    if cut_off and not re.search(r"[^\W\d_]|\n", rest):
        raise NoRating("it reached the token limit before it had answered")
    if not answer:
        raise NoRating("it does not open with an answer")
    if answer == "1" and LIST_ITEM.match(rest) and not re.search(_LABEL, lead_in[-40:], re.I):
        raise NoRating("its 1 may number a list")
    if {other.lower() for other in answer_pattern.findall(rest)} - {answer}:
        raise NoRating("it holds more than one answer")
    return answer


def _as_answer(token: str) -> str:
    return token.strip().lstrip("*_:(\"' ").rstrip("*_.,)\"'").lower()


def expected_rating(reply: Reply, scale: str) -> float:
    """The expectation over the answer's alternatives. "4" and " 4" are two, and both count."""
    stated, chances = stated_answer(reply, scale), reply.chances or []
    if reply.cut_off is None:  # nothing else shows that 0.2.0 took these at the right token
        chances = chances if chances and _as_answer(chances[0][0]) == stated else []
    if stated not in (_as_answer(token) for token, _ in chances):
        raise NoRating(
            "the model gave no probabilities for its answer. To sample its answers instead, set"
            " `endpoint.samples`, for example to 5"
        )
    weighed = [
        (math.exp(chance), SCALES[scale][answer])
        for token, chance in chances
        if (answer := _as_answer(token)) in SCALES[scale]
    ]
    total = sum(weight for weight, _ in weighed)
    if total < LEAST_CHANCE:
        raise NoRating("the answers had under a tenth of the probability")
    return sum(weight * rating for weight, rating in weighed) / total


def stated_rating(reply: Reply, scale: str) -> float:
    """The answer itself, for a model that is sampled."""
    return float(SCALES[scale][stated_answer(reply, scale)])
