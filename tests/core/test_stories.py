from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from stages.core.stories import Story, rated_alone, spelt_alike

SPREAD = Story("jam", "a spread", "Plum jam.", "A lorry fell.", "The jam was long.", "Wasps came.")
QUEUE = replace(SPREAD, judged_meaning="a queue", example_sentence="")
SLIPS = [str.lower, lambda text: text.rstrip("."), lambda text: text.replace(" ", "", 1), str]


@given(st.sampled_from(["jam", "Jam", "JAM"]), st.tuples(*[st.sampled_from(SLIPS)] * 3))
def test_a_slip_in_one_sense_leaves_the_clean_pair(homonym, slips):
    fields = ("precontext", "sentence", "ending")
    texts = {field: slip(getattr(QUEUE, field)) for field, slip in zip(fields, slips, strict=True)}
    slipped = replace(QUEUE, homonym=homonym, **texts)
    assert spelt_alike([SPREAD, slipped]) == [SPREAD, QUEUE]
    assert spelt_alike([slipped, SPREAD]) == [QUEUE, SPREAD]


def test_two_spellings_that_each_have_the_sense_are_two_stories():
    rows = [SPREAD, QUEUE, *(replace(row, ending="Wasps came?") for row in (SPREAD, QUEUE))]
    assert spelt_alike(rows) == rows


def test_rows_with_no_other_sense_are_found():
    other = replace(SPREAD, ending="Horns blared.")
    assert rated_alone([SPREAD, other, replace(QUEUE, homonym="Jam"), other]) == [1, 3]
