"""The report, as a browser shows it."""

import shutil

import pytest

from tests.html.browsing import UNREADABLE, WIDTHS, said, visit
from tests.html.written import NAME
from tests.support import ROOT

COMMITTED = ROOT / "reports/index.html"


def line_of(page, name):
    """The text of a row's line in the leaderboard."""
    link = page.get_by_role("link", name=name, exact=True)
    return " ".join(page.locator(".board tr", has=link).inner_text().split())


@WIDTHS
def test_the_committed_report_answers_on_its_first_screen_and_is_readable(page, width):
    visit(page, COMMITTED, width)
    assert COMMITTED.stat().st_size < 2 * 10**6
    box = page.locator(".answer").bounding_box()
    assert box["y"] + box["height"] <= 720
    assert page.evaluate(UNREADABLE) == []


@WIDTHS
def test_no_text_is_cut_hidden_or_too_small(page, study, width):
    visit(page, study.pages / "index.html", width)
    assert page.evaluate(UNREADABLE) == []
    page.add_style_tag(content="h2 { font-size: 10px }")
    assert page.evaluate(UNREADABLE) != []


def test_the_first_screen_says_what_the_winner_is_and_compares_like_with_like(page, study):
    visit(page, study.pages / "index.html")
    assert said(page, "h1") == "best_calibrated leads on dev"
    assert said(page, "#what") == (
        "It is an ensemble, 0.50 × flan + 0.50 × rival, calibrated on dev."
        " It uses outside data (SemCor) and other rows' text."
    )
    lead = said(page, "#lead")
    assert lead.startswith("Against flan, the strongest other system, it is within noise on dev")
    assert lead.endswith("at one seed, with both calibrated.")
    assert "ZYC" in said(page, "#papers")
    assert "Calibration moves such scores" in said(page, "#standing")
    assert "or less than 1, from the annotators' mean" in said(page, "#definitions")


def test_the_winner_comes_first_and_has_its_own_charts(page, study):
    visit(page, study.pages / "index.html", 390)
    assert page.locator(".board tbody th a").first.inner_text() == "best_calibrated"
    assert line_of(page, "best_calibrated").endswith("top row")
    assert "worse" not in line_of(page, "best")
    assert "best_calibrated" in page.locator("#leaderboard + figure").text_content()
    for name in ("best_calibrated", "best"):
        page.locator(".board").get_by_role("link", name=name, exact=True).click()
        charts = page.locator(f"#system-{name}")
        charts.locator("svg").first.wait_for()
        assert -1 <= charts.locator("summary").bounding_box()["y"] < 50
        assert f"right ({study.score(name, 'test')['accuracy']:.0%})" in charts.text_content()


def test_a_users_rows_are_set_against_a_named_row(page, study):
    visit(page, study.pages / "index.html")

    def difference(name, split):
        value = study.score(name, split)["combined"] - study.score("best", split)["combined"]
        return f"{value:+.3f}".replace("-", "−")

    assert f"worse {difference(NAME, 'dev')}" in line_of(page, NAME)
    assert line_of(page, NAME).endswith("against best")
    late = line_of(page, "late")
    assert "not scored" in late
    assert f"better {difference('late', 'test')}" in late
    assert late.endswith("against best, on test")
    assert said(page, ".board tbody:last-child").startswith("Test only")


def test_a_long_run_stands_beside_its_paper(page, study):
    visit(page, study.pages / "index.html")
    page.get_by_role("navigation").get_by_role("link", name="Long runs").click()
    assert page.url.endswith("#long")
    table = said(page, "#long-runs")
    expected = (
        "dev: below published: 0.77",
        "test: reproduced published: 0.7332",
        "one pass over 50% of the training rows, so there was no epoch to choose",
        "training.epochs: 1, not 10",
        "also adapts the feed-forward layers",
        "no sense tags",
    )
    assert [words for words in expected if words not in table] == []
    charts = page.locator("#system-dynaord_full").text_content()
    assert ("β (MSE)" in charts, "5% of the rows" in charts) == (True, True)
    assert "chosen" not in charts


def test_a_slice_opens_its_rows_in_the_explorer_with_the_same_score(page, study):
    for label in ("no ending", "divided (sd from 1.2)"):
        visit(page, study.pages / "index.html")
        page.get_by_text("test", exact=True).and_(page.locator("summary")).click()
        line = page.locator("details[open] .slices tr", has_text=NAME)
        link = line.locator(f'td[data-label="{label}"] a')
        score = link.inner_text()
        link.click()
        page.wait_for_url("**/explorer.html#*")
        assert said(page, "#scores").startswith(f"{NAME}: combined {score},")


@pytest.mark.parametrize("link", ["nav a:last-child", ".slices a"])
def test_without_the_explorer_a_link_to_it_says_how_to_build_it(page, study, tmp_path, link):
    visit(page, shutil.copy(study.pages / "index.html", tmp_path / "index.html"))
    page.locator("#slices ~ details summary").first.click()
    page.locator(link).first.click()
    page.wait_for_url("**/index.html#explorer")
    assert "make update" in said(page, "#explorer + p")
