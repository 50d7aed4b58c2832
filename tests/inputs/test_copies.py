"""No held-out story enters training, however it is dressed."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.core.errors import UserError
from stages.inputs.copies import SAME_STORY, HeldOut, Neighbours
from stages.inputs.corpus import read_corpus, untagged
from stages.inputs.validation import validate
from tests.support import SAMPLE, sample_rows


def tagged(row):
    return row["sentence"].replace(row["homonym"], f"<WSD>{row['homonym']}</WSD>")


DISGUISES = {
    "a word in front": lambda r: {"precontext": f"Yesterday {r['precontext']}"},
    "no precontext": lambda r: {"precontext": ""},
    "tags": lambda r: {"sentence": tagged(r)},
    "all three": lambda r: {"precontext": "", "sentence": f"Then {tagged(r)}"},
    "another sentence": lambda r: {"sentence": f"What a {r['homonym']}!"},
    "one field": lambda r: {
        "precontext": "",
        "sentence": " ".join([r["precontext"], r["sentence"], r["ending"]]),
        "ending": "",
    },
    "sentence and ending": lambda r: {
        "precontext": "",
        "sentence": f"{r['sentence']} {r['ending']}",
    },
}


def passing(path, disguise):
    rows = json.loads(path.read_bytes()).values()
    held_out = HeldOut([read_corpus(path)])
    disguised = read_corpus([row | DISGUISES[disguise](row) for row in rows])
    return [row for row in disguised.rows if not held_out.original_of(row.story)]


@pytest.mark.parametrize("disguise", DISGUISES)
def test_every_row_of_the_real_test_set_is_caught(disguise, shared):
    assert passing(shared / "ambistory/test.json", disguise) == []


@pytest.mark.parametrize("disguise", DISGUISES)
def test_every_row_of_the_sample_is_caught(disguise):
    assert passing(SAMPLE / "test.json", disguise) == []


def test_the_refusal_names_both_rows():
    leaked = sample_rows("test")["6"] | {"precontext": ""}
    extra = read_corpus([sample_rows("train")["0"], leaked])
    with pytest.raises(UserError, match=r"\n  item 2: it copies .*test\.json row 6$"):
        validate(extra, "average", [read_corpus(SAMPLE / "test.json")])


SETS = st.frozensets(st.sampled_from("abcdefghij"), min_size=1)


@given(st.lists(SETS), SETS, st.sampled_from([0.5, 0.65]))
def test_the_index_finds_what_comparing_every_pair_finds(sets, words, threshold):
    near = any(len(words & other) / len(words | other) >= threshold for other in sets)
    assert bool(Neighbours(dict.fromkeys(sets, "here"), threshold).place_of(words)) == near


def test_a_story_is_compared_with_few_others():
    chooser = random.Random(0)

    def story():  # a few words are in every story, and most in few
        return frozenset(str(int(chooser.paretovariate(0.1))) for _ in range(45))

    index = Neighbours({story(): "here" for _ in range(2500)}, SAME_STORY)
    assert sum(len(list(index.candidates(story()))) for _ in range(100)) < 100 * 2500 / 200


@pytest.mark.parametrize(
    "marked",
    [
        "<WSD>banks</WSD>",
        "<t> banks </t>",
        '<head id="3">banks</head>',
        "<b><WSD>banks</WSD></b>",
        "[TGT] banks [/TGT]",
        "[TGT]banks[TGT]",
        "<classify>banks<classify>",
        "&lt;WSD&gt;banks&lt;/WSD&gt;",
        "**banks**",
        "__banks__",
        "[[banks]]",
    ],
)
def test_marks_around_the_homonym_never_reach_a_model(marked):
    text = f"Both {marked} shut."
    row = {"homonym": "<WSD>bank</WSD>", "judged_meaning": "a lender", "sentence": text}
    (story,) = read_corpus([row | {"example_sentence": text, "ending": text}]).stories
    assert {story.sentence, story.example_sentence, story.ending} == {"Both banks shut."}
    assert story.homonym == "bank"


def test_other_marks_are_the_users_text():
    text = "The <b>big</b> bank [sic] is *very* shut, as 1 < 2."
    assert untagged(text, "bank") == text
    assert untagged("She <WSD>ran</WSD> it.", "run") == "She ran it."
