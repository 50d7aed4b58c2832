"""Replies that think first, and end with their answer."""

import math

import pytest

from stages.bench.stub import chat_stub, completion
from stages.core.errors import UserError
from stages.prompting.answers import NoRating, Reply, stated_answer
from stages.prompting.cache import cache_file
from tests.support import make_system, sample

pytestmark = pytest.mark.slow

ROWS = sample("dev", 2)


def answer_in(text, scale="1-5", cut_off=False):
    tokens = {"prompt_tokens": 1, "answer_tokens": 1}
    reply = Reply(text=text, chances=None, cut_off=cut_off, reasoned=True, **tokens)
    return stated_answer(reply, scale)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("1. It could be 2.\n2. Or 5.\nAnswer: 4", "4"),
        ("My first answer: 2. But the ending fits, so the final answer is 5.", "5"),
        ("It is café talk.\n\n**Rating:** 3/5\n", "3"),
        ("Hmm.\n**Answer:**\n1.", "1"),
        ("<think>Answer: 2</think>\n\n4", "4"),
        ("The template opened this.</think>Score: 2", "2"),
    ],
)
def test_the_last_marked_answer_is_read(text, answer):
    assert answer_in(text) == answer


@pytest.mark.parametrize(
    "text",
    [
        "4. The ending fits.",
        "It could be 4",
        "Answer: 10",
        "Answer: 4.5",
        "Answer: 3 or 4",
        "Answer: 4. But then again, who knows?",
        "The answer is not 4",
        "Answer: yes",
        "<think>Answer: 4",
        "<think>Answer: 4</think>",
        "",
    ],
)
def test_any_other_ending_is_no_rating(text):
    with pytest.raises(NoRating):
        answer_in(text)


def test_a_reply_that_was_cut_off_is_no_rating():
    assert answer_in("So the answer is no.", "yes/no") == "no"
    with pytest.raises(NoRating, match="reasoning_tokens"):
        answer_in("So the answer is no.", "yes/no", cut_off=True)


def test_an_endpoint_is_read_at_that_answer_and_its_reasoning_is_not_kept():
    tokens = [{"Answer: ": 0.0}, {"1": 0.0}, {"? No, the secret clue\ufffd": 0.0}]
    tokens += [{"\nAnswer:": 0.0}, {" 4": math.log(0.75), " 2": math.log(0.25)}]
    asked = []

    def answer(body, headers):
        asked.append(body)
        return 200, {}, completion(*tokens, text="Answer: 1? No, the secret clue…\nAnswer: 4")

    def rate(**settings):
        settings |= {"prompts": ["prompts/reasoning.txt"], "contrast": 0.0}
        system = make_system("judge", endpoint={"url": url, "model": "stub"}, **settings)
        system.fit(ROWS, ROWS)
        return system.predict(ROWS.stories)

    with chat_stub(answer) as url:
        assert rate(reasoning_tokens=99) == pytest.approx([3.5] * 2)
        rate(reasoning_tokens=99, system_message="Be fair.")
        rate(reasoning_tokens=99, system_message="Be fair.", thinking=False)
    assert [body["max_tokens"] for body in asked] == [99] * 6
    assert [len(body["messages"]) for body in asked[::2]] == [1, 2, 2]
    assert asked[-1]["messages"][0] == {"role": "system", "content": "Be fair."}
    options = [body.get("chat_template_kwargs") for body in asked[::2]]
    assert options == [None, None, {"enable_thinking": False}]
    assert b"secret clue" not in cache_file().read_bytes()


def test_thinking_needs_room():
    with pytest.raises(UserError, match="needs `reasoning_tokens`"):
        make_system("judge", thinking=True)
