import math
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stages.core.errors import UserError
from stages.core.stories import Story
from stages.prompting.answers import expected_rating, stated_rating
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
        ("{story} {sens}", "{sens} is not one of"),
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


def test_the_expectation_by_hand():
    def reply(**chances):
        return {"chances": [(token.replace("_", " "), math.log(p)) for token, p in chances.items()]}

    assert expected_rating(
        reply(**{"4": 0.3, "_4": 0.3, "1": 0.2, "The": 0.2}), "1-5"
    ) == pytest.approx(3.25)
    assert expected_rating(reply(Yes=0.5, _yes=0.25, no=0.25), "yes/no") == pytest.approx(4)
    assert expected_rating(reply(**{"I": 0.99, "3": 0.01}), "1-5") is None


@pytest.mark.parametrize(
    ("text", "rating"),
    [
        *[(text, 4) for text in ("4", " 4.", "**4**", "Rating: 4/5", "4\n\nBecause")],
        *[(text, None) for text in ("", "45", "4.5", "3 or 4", "3-4", "From 1 to 5, 4", "I can't")],
    ],
)
def test_a_stated_rating_must_open_the_answer(text, rating):
    assert stated_rating({"text": text}, "1-5") == rating


def test_contrast_by_hand():
    stories = [STORY, replace(STORY, sentence="Alone."), replace(STORY, judged_meaning="a firm")]
    assert contrasted([4.6, 2, 4.6], stories, 0.5) == pytest.approx([4, 2, 4])  # odds of 9 become 3
