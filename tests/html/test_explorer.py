"""The story explorer, as a reader uses it."""

from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from stages.core.metrics import score
from tests.html.browsing import UNREADABLE, WIDTHS, said, visit
from tests.html.written import HOSTILE, NAME


@pytest.fixture
def explore(page, study):
    """Opens the explorer at an address that holds this state, with every row shown."""

    def open_at(width=1280, **state):
        fragment = urlencode({"shown": 200} | state)
        visit(page, study.pages / "explorer.html", width, f"#{fragment}")

    return open_at


def column(page, label):
    return page.locator(f'#rows td[data-label="{label}"]').all_inner_texts()


def numbers(page, label):
    return [float(text.replace("−", "-")) for text in column(page, label)]


@WIDTHS
def test_the_list_and_a_story_are_readable_and_stay_text(page, explore, width):
    explore(width, beside=NAME, search="ONERROR")
    assert column(page, "Homonym") == ["jam"] * 6
    assert page.evaluate(UNREADABLE) == []
    page.locator("#rows button").first.click()
    assert page.inner_text("#story-sentence") == HOSTILE
    assert page.locator("#story-rows tr").count() == 6
    assert page.evaluate(UNREADABLE) == []
    assert page.locator("img, th b").count() == 0


def test_sorting_with_two_systems_names_whose_error_it_is(page, explore):
    explore(system="flan", beside="rival")
    errors = numbers(page, "Error of flan")
    assert errors == sorted(errors, reverse=True) != numbers(page, "Error of rival")
    assert "by error use flan's" in said(page, "#count")
    page.select_option("#sort", "smallest")
    assert numbers(page, "Error of flan")[:50] == sorted(errors)[:50]
    page.select_option("#sort", label="gap between systems")
    gaps = numbers(page, "Gap between systems")
    assert gaps == sorted(gaps, reverse=True) != gaps[::-1]


def test_the_filters_combine_and_the_rows_shown_are_scored(page, explore, study):
    explore(system=NAME)
    page.select_option("#ending", "with an ending")
    page.select_option("#agreement", "agreed (sd below 0.6)")
    dev = study.splits["dev"]
    rows = [i for i, story in enumerate(dev.stories) if story.ending and dev.labels[i].stdev < 0.6]
    assert sorted(map(int, column(page, "Id"))) == rows
    found = score(study.ratings[NAME]["dev"][rows], np.asarray(dev.labels)[rows])
    expected = "combined {combined:.3f}, ρ {spearman:.3f}, accuracy {accuracy:.3f}".format(**found)
    assert said(page, "#scores") == f"{NAME}: {expected}"


def test_an_error_that_equals_the_least_one_is_kept(page, explore, study):
    errors = np.abs(study.ratings[NAME]["dev"] - np.asarray(study.splits["dev"].labels)[:, 0])
    at_least = (np.round(5 * errors) >= 4).sum()
    assert at_least > (errors >= 0.8).sum()
    explore(system=NAME, error=0.8)
    assert said(page, "#count").startswith(f"{at_least} of 180 dev rows.")


def test_search_matches_each_word_and_shows_where(page, explore):
    explore(sort="homonym")
    page.fill("#search", "barn owner's badly")
    assert column(page, "Homonym") == ["word0"] * 2
    assert page.locator("#rows tr").first.locator("mark").all_inner_texts() == [
        "owner’s",
        "barn",
        "badly",
    ]
    page.select_option("#sort", "largest")
    for field, count in (("#search", 18), ("#homonym", 12)):
        page.fill(field, "Bat")
        found = column(page, "Homonym")
        assert (found[:6], len(found)) == (["bat"] * 6, count)
    page.fill("#homonym", "")
    page.fill("#search", "17")
    assert column(page, "Id") == ["17"]
    page.fill("#search", "(1")
    assert said(page, "#count") == "0 of 180 dev rows."


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"system": "<b>gone", "story": 3}, "no system “<b>gone”, so it shows “best_calibrated”"),
        ({"beside": "gone"}, "no system “gone”."),
        ({"split": "train", "story": 3}, "no split “train”"),
        ({"story": 999}, "no story “999” in dev."),
    ],
)
def test_a_link_to_what_the_file_lacks_says_so(page, explore, state, words):
    explore(**state)
    assert words in said(page, "#missing")
    assert not page.is_visible("#story")
    page.select_option("#system", "late")
    assert not page.is_visible("#missing")
    assert said(page, "#count") == "late has no dev predictions."


def test_a_story_opens_on_its_row_and_closes_to_where_the_reader_was(page, explore):
    explore(390)
    page.select_option("#system", "flan")
    page.fill("#homonym", "jam")
    listed, last = page.url, page.locator('#rows button[value="17"]')
    last.press("Enter")
    for part in (".chosen", "#story-sentence"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Escape")
    page.wait_for_url(listed)
    expect(last).to_be_focused()
    page.go_back()
    assert (page.input_value("#system"), page.is_visible("#story")) == ("best_calibrated", False)


def test_a_story_from_a_pasted_link_closes_without_leaving_the_page(page, explore):
    explore(story=17)
    page.get_by_role("button", name="Close").click()
    expect(page.locator('#rows button[value="17"]')).to_be_focused()
    assert "explorer.html" in page.url
    assert "story" not in page.url.partition("#")[2]


def test_back_reload_and_a_pasted_link_keep_the_state(page, explore):
    def shown():
        controls = [page.input_value(f"#{name}") for name in ("system", "split", "error")]
        return controls, column(page, "Id"), column(page, "rival")

    explore()
    page.select_option("#system", "rival")
    page.select_option("#split", "test")
    page.fill("#error", "1.5")
    chosen, address = shown(), page.url
    assert (chosen[0], 0 < len(chosen[2]) < 100) == (["rival", "test", "1.5"], True)
    page.get_by_role("link", name="Results").click()
    page.go_back()
    assert shown() == chosen
    page.reload()
    assert shown() == chosen
    page.locator("#rows button").first.click()
    page.go_back()
    page.locator("#story").wait_for(state="hidden")
    page.goto("about:blank")
    page.goto(address)
    assert shown() == chosen
