"""From what a model answered to a rating."""

import math
import re
from typing import TypedDict

SCALES = {"1-5": {str(n): n for n in range(1, 6)}, "yes/no": {"no": 1, "yes": 5}}
ALTERNATIVES = 20  # the most that OpenAI, Ollama and a default vLLM give
LEAST_CHANCE = 0.1  # that the answers must have between them, or the model meant something else
# What may come before the answer. Anything more, such as "From 1 to 5", could hold another digit.
LEAD_IN = r"[\W_]*(?:(?:rating|answer)[\W_]*)?"
MORE_THAN_ONE = r"\w|[.,-]\d|\s+(?:to|or)\s"


class Reply(TypedDict):
    text: str
    chances: list[tuple[str, float]] | None  # log-probabilities, at the token that answers
    prompt_tokens: int
    answer_tokens: int


def is_lead_in(text: str) -> bool:
    return bool(re.fullmatch(LEAD_IN, text, re.IGNORECASE))


def expected_rating(reply: Reply, scale: str) -> float | None:
    """The expectation over the answer tokens. "4" and " 4" are two tokens, and both count."""
    weighed = [
        (math.exp(chance), SCALES[scale][answer])
        for token, chance in reply["chances"] or ()
        if (answer := token.strip().lower()) in SCALES[scale]
    ]
    total = sum(weight for weight, _ in weighed)
    return sum(w * rating for w, rating in weighed) / total if total >= LEAST_CHANCE else None


def stated_rating(reply: Reply, scale: str) -> float | None:
    pattern = rf"{LEAD_IN}({'|'.join(SCALES[scale])})(?!{MORE_THAN_ONE})"
    found = re.match(pattern, reply["text"], re.IGNORECASE)
    return float(SCALES[scale][found[1].lower()]) if found else None
