"""From what a model replied to a rating.

The answer is read from the reply's text: at its start, or at its end if the model reasons.
Probabilities count only at the token of that answer.
"""

import math
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated

from pydantic import BaseModel, Field

# For each scale that a prompt may ask for, the rating of each answer.
SCALES = {"1-5": {str(n): n for n in range(1, 6)}, "yes/no": {"no": 1, "yes": 5}}
ALTERNATIVES = 20  # the most that OpenAI, Ollama and a default vLLM give
LONGEST_REPLY = 8  # tokens, by default
LONGEST_CONCLUSION = 120  # characters, which also bounds the time that finding one takes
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
# How a reply that reasons must end. Or it may be a bare answer, once its thinking is taken out.
_ANY_ANSWER = r"""(?:[1-5](?:\s*(?:/|out of)\s*5)?|yes|no)[\s*_`"'”’)\]}.!]*\Z"""
CONCLUSION = re.compile(rf"(?i)(?<![^\W_]){_LABEL}{_MARKUP}{_ANY_ANSWER}")
BARE_ANSWER = re.compile(rf"(?i){_MARKUP}{_ANY_ANSWER}")

LogProbability = Annotated[float, Field(le=1)]  # rounding can take it just above 0


class Reply(BaseModel):
    """What a model said to one question."""

    text: str
    # The likeliest tokens at the position where the answer starts.
    chances: list[tuple[str, LogProbability]] | None
    prompt_tokens: int
    answer_tokens: int
    # A reply that 0.2.0 cached has neither of these.
    cut_off: bool | None = None  # by the limit on its tokens
    model: str = ""  # as an endpoint names the one that replied
    reasoned: bool = False  # then its answer comes last, and `text` may be only its conclusion


class NoRating(Exception):
    """A reply holds no rating. The message says why."""


def answer_start(text: str) -> int:
    """The index at which an answer would begin, after any thinking, markup or `Score:`."""
    lead_in = LEAD_IN.match(text)
    assert lead_in  # it matches nothing, at the least
    return lead_in.end()


def conclusion(text: str) -> str | None:
    """The marked answer that ends a reply which reasons, such as "Answer: 4". None if it has none.

    Nothing in a `<think>` block counts.
    """
    said = text.rpartition("</think>")[2]
    if "<think>" in said:
        return None
    found = BARE_ANSWER.match(said) or CONCLUSION.search(said, len(said) - LONGEST_CONCLUSION)
    return found[0] if found else None


def part_to_read(text: str, reasoned: bool) -> str:
    """A reply from where its answer's lead-in starts, or all of it if that cannot be found.

    Only this is cached, as reasoning may quote the story.
    """
    return (conclusion(text) if reasoned else None) or text


def answering_token(text: str, tokens: Sequence[str]) -> int | None:
    """The position of the token at which the text's answer starts, if the tokens spell the text.

    Some servers put the tokens of hidden reasoning first, and some add an end token.
    """
    stream = "".join(tokens)
    spelt = text.strip()
    start = answer_start(spelt)
    place = re.search(rf"{re.escape(spelt)}\s*(?:<[^<>]*>\s*)?\Z", stream)
    # A token may hold a part of a character, and then only the text before it can be matched.
    if not place and (wide := re.search(r"[^\0-\x7f]", spelt[start:])):
        head = re.escape(spelt[: start + wide.start()])
        place = re.search(rf"(?:\A(?!.*</think>)|(?<=</think>))\s*(?={head})", stream, re.DOTALL)
        if place:
            start += len(place[0])
    if not place:
        return None
    for position, token_end in enumerate(accumulate(map(len, tokens))):
        if token_end > place.start() + start:
            return position
    return None


def stated_answer(reply: Reply, scale: str) -> str:
    """The one answer that the reply opens with, as the scale spells it: "4", or "yes".

    Raises `NoRating` if there is none, or if the reply can be read in two ways.
    """
    cut_off = reply.answer_tokens >= LONGEST_REPLY if reply.cut_off is None else reply.cut_off
    if reply.reasoned and cut_off:
        raise NoRating("it reached the limit `reasoning_tokens` before it had ended")
    text = conclusion(reply.text) if reply.reasoned else reply.text
    if text is None:
        raise NoRating('it does not end with a marked answer, such as "Answer: 4"')
    start = answer_start(text)
    lead_in, said = text[:start], text[start:]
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
    is_labelled = re.search(_LABEL, lead_in[-40:], re.IGNORECASE)
    if answer == "1" and LIST_ITEM.match(rest) and not is_labelled:
        raise NoRating("its 1 may number a list")
    if any(other.lower() != answer for other in answer_pattern.findall(rest)):
        raise NoRating("it holds more than one answer")
    return answer


def _as_answer(token: str) -> str:
    return token.strip().lstrip("*_:(\"' ").rstrip("*_.,)\"'").lower()


def expected_rating(reply: Reply, scale: str) -> float:
    """The mean rating of the scale's answers, weighted by the model's probability for each.

    "4" and " 4" are two tokens, and both count. Raises `NoRating` for an unusable reply.
    """
    stated = stated_answer(reply, scale)
    chances = reply.chances or []
    # Nothing else shows that 0.2.0 took a cached reply's chances at the right token.
    if reply.cut_off is None and chances and _as_answer(chances[0][0]) != stated:
        chances = []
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
    """The rating of the reply's own answer, for a model that is sampled. May raise `NoRating`."""
    return float(SCALES[scale][stated_answer(reply, scale)])
