import math
import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stages.core.errors import UserError
from stages.core.stories import Story
from stages.prompting.answers import (
    SCALES,
    NoRating,
    Reply,
    answering_token,
    expected_rating,
    stated_rating,
)
from stages.prompting.prompts import Prompt
from stages.systems.prompted import contrasted

STORY = Story("bank", "a slope", "a steep bank", "It rained.", "She left the bank.", "")


def test_a_part_goes_when_a_field_in_it_is_empty():
    prompt = Prompt(
        "p", '{story} [1-5] {"json": 1} {sense}[, as in {example}][ or {other_senses}]?'
    )
    start = 'It rained. She left the bank. [1-5] {"json": 1} a slope'
    assert prompt.question(STORY, ["a", "b"]) == f'{start}, as in a steep bank or "a" or "b"?'
    assert prompt.question(replace(STORY, example_sentence=""), []) == f"{start}?"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["{sense}", "{{", "[", "]", "\\1", "{# x #}", "a"]), min_size=1))
def test_a_storys_text_is_never_read_as_a_template(pieces):
    text = "".join(pieces)
    story = replace(STORY, sentence=text, example_sentence=text)
    assert Prompt("p", "{sentence}[{example}]{sense}").question(story, []) == f"{text}{text}a slope"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_prompt_is_the_same_however_it_was_saved(encoding):
    text = "{# answers: yes/no #}\n{story}\nIs it “{sense}”?"
    Path("saved.txt").write_bytes(f"{text}\n".replace("\n", "\r\n").encode(encoding))
    assert (Prompt.read("saved.txt").text, Prompt.read("saved.txt").scale) == (text, "yes/no")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{story} {sens}", "{sens} would not be filled"),
        ("{story}", "a prompt needs {sense}"),
        ("{# answers: 0-100 #}{story}{sense}", "must be 1-5 or yes/no"),
        ("x" * 70_000, "at most"),
    ],
    ids=["a typo", "no sense", "another scale", "too long"],
)
def test_a_bad_prompt_is_refused(text, said):
    Path("bad.txt").write_text(text)
    with pytest.raises(UserError, match=said):
        Prompt.read("bad.txt")


@pytest.mark.parametrize(
    "placeholder",
    [
        "{row['ending']}",
        "{row.ending}",
        "{}",
        "{0}",
        "{story!r}",
        "{the word}",
        "%(story)s",
        "$ending",
    ],
)
def test_another_tools_placeholder_is_refused_by_name(placeholder):
    with pytest.raises(UserError, match=re.escape(f"{placeholder} would not be filled")):
        Prompt("p", f"{{story}} {{sense}} {placeholder}")


def test_json_in_a_prompt_is_no_placeholder():
    Prompt(
        "p", '{story} {sense}: {"word": "{homonym}", "rating": 3}, {rating: 3} or {1, 2}, for $5'
    )


def reply_of(text, cut_off=False, **chances):
    chances = [(token.replace("_", " "), math.log(p)) for token, p in chances.items()]
    return Reply(text=text, chances=chances, prompt_tokens=1, answer_tokens=1, cut_off=cut_off)


def test_the_expectation_by_hand():
    fours = reply_of("4", **{"4": 0.3, "_4": 0.3, "1": 0.2, "The": 0.2})
    assert expected_rating(fours, "1-5") == pytest.approx(3.25)
    assert expected_rating(reply_of("Yes", Yes=0.5, _yes=0.25, no=0.25), "yes/no") == pytest.approx(
        4
    )
    with pytest.raises(NoRating, match="under a tenth"):
        expected_rating(reply_of("3", **{"I": 0.99, "3": 0.01}), "1-5")


LEAD_INS = ["", " ", "**", "Rating: ", "Score: ", "**Score:** ", "Rating (1-5): ", "The answer is "]
LEAD_INS += ["<think>\n\n</think>\n\n", "<think>1. It is 2.</think>Final answer: ", '{"rating": ']
REASONS = ["", ".", "**", "/5", " out of 5", "\n\nBecause 2 clues fit.", " because it fits"]
REASONS += [" - the ending fits", ", since on a scale of 1-5 it fits", " (plausible)", "}"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=400)
@given(st.sampled_from(LEAD_INS), st.integers(1, 5), st.sampled_from(REASONS), st.integers(1, 4))
def test_an_answer_is_read_between_any_lead_in_and_reason(lead_in, answer, reason, size):
    text = f"{lead_in}{answer}{reason}"
    assert stated_rating(reply_of(text), "1-5") == answer
    before = [lead_in[i : i + size] for i in range(0, len(lead_in), size)]
    for hidden in ([], [str(answer), ". Weigh it", "</think>"]):
        tokens = [*hidden, *before, str(answer), *reason, "<|end|>"]
        assert answering_token(text, tokens) == len(hidden) + len(before)


@pytest.mark.parametrize(
    ("text", "rating"),
    [
        ("Yes", 5),
        ("no.", 1),
        ("Yes, there is no doubt", 5),
        ("No it does not", 1),
        ("Answer: No", 1),
    ],
)
def test_yes_and_no(text, rating):
    assert stated_rating(reply_of(text), "yes/no") == rating


@pytest.mark.parametrize(
    "text",
    [
        *("", "I can't", "10", "45", "4.5", "4,5", "-1", ".5", "3/4", "4/10", "4?", "2 things fit"),
        *("3 or 4", "3-4", "3 - 4", "3, 4", "4, maybe 5", "From 1 to 5, 4", "1-5: 4", "1 to 5: 4"),
        *("1. The ending supports it", "**1.** The ending", "1) It fits", "2\nRating: 5"),
        *("<think>4", "No doubt, yes", "No one knows", "Yes and no", "Yes/no", "No, wait: yes"),
    ],
)
def test_an_answer_in_doubt_is_no_rating_in_either_mode(text):
    sure = reply_of(text, **dict.fromkeys(("1", "2", "3", "4", "5", "Yes", "No"), 0.14))
    for scale, read in product(SCALES, (stated_rating, expected_rating)):
        with pytest.raises(NoRating):
            read(sure, scale)


def test_a_reply_that_is_cut_off_counts_only_if_its_answer_was_whole():
    assert stated_rating(reply_of("4. The ending", cut_off=True), "1-5") == 4
    for text in ("", "Rating:", "Rating: 1", "Rating: 4."):
        with pytest.raises(NoRating, match="token limit"):
            stated_rating(reply_of(text, cut_off=True), "1-5")


def test_tokens_that_do_not_spell_the_reply_give_no_probabilities():
    assert answering_token("1", ["1", ". Weigh it"]) is None
    assert answering_token("4 — fits", ["4", " \\xe2\\x80", "\\x94", " fits"]) == 0


def test_contrast_by_hand():
    stories = [STORY, replace(STORY, sentence="Alone."), replace(STORY, judged_meaning="a firm")]
    assert contrasted([4.6, 2, 4.6], stories, 0.5) == pytest.approx([4, 2, 4])  # odds of 9 become 3
