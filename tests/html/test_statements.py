"""What the report's sentences rest on, for results that the other tests' pages lack."""

from dataclasses import replace

import pytest

from stages.report import charts
from stages.report.ablation import Ablation, SettingLine
from stages.report.board import board_of
from stages.report.drawing import NARROW, styled
from stages.report.headline import headline_of
from stages.report.published import DYNAORD, standing
from stages.stats.intervals import Estimate
from tests.html.written import with_shipped_rows


@pytest.fixture
def written(tmp_path):
    return with_shipped_rows(tmp_path)


def test_a_row_calibrated_for_a_comparison_gives_what_its_calibrated_row_would(written):
    entries = written.entries()
    lead, flan = headline_of(entries, written.splits).lead, entries[2]
    assert (flan.name, entries[0].minus(flan, written.splits["dev"]).verdict) == ("flan", "better")
    assert (lead.calibrated_here, lead.differences["dev"].verdict) == (True, "within noise")
    written.calibrated("flan")
    ours, theirs = (written.score(f"{row}_calibrated", "test") for row in ("best", "flan"))
    assert lead.differences["test"].value == pytest.approx(ours["combined"] - theirs["combined"])


def test_a_users_winner_is_also_set_against_the_best_that_ships(written):
    for name in ("mine", "theirs"):
        written.imported(name, written.noisy(name, 0.5))
    written.combined("both", "mine", "theirs")
    entries = written.entries()
    headline = headline_of(entries, written.splits)
    assert headline.description.endswith("the imported mine and theirs is not known here.")
    assert headline.lead.other.name in ("mine", "theirs")
    assert headline.over_shipped.other.name == "best"
    lines = {x.entry.name: x for group in board_of(entries, written.splits).values() for x in group}
    mine, shipped = lines["mine"], lines["best_calibrated"]
    assert (mine.against_top.other.name, mine.against_shipped.other.name) == ("both", "best")
    assert (shipped.against_top.calibrated_here, shipped.against_shipped) == (True, None)


@pytest.mark.parametrize(
    ("calibrated", "plain", "words"),
    [
        (0.8, 0.8, "On test it beats both papers, DynaOrd and ZYC, calibrated or not."),
        (0.8, 0.75, "Uncalibrated, it beats ZYC and is within noise of DynaOrd."),
        (0.5, 0.5, "it beats ZYC and falls short of DynaOrd, calibrated or not."),
    ],
)
def test_whether_the_winner_beats_the_papers(study, calibrated, plain, words):
    def scoring(entry, value):
        test = {"combined": Estimate(value, value - 0.04, value + 0.04)}
        return replace(entry, means=entry.means | {"test": test})

    headline = headline_of(study.entries(), study.splits)
    rows = scoring(headline.winner, calibrated), scoring(headline.uncalibrated, plain)
    assert replace(headline, winner=rows[0], uncalibrated=rows[1]).on_the_papers.endswith(words)


def test_a_published_score_is_reproduced_only_within_the_interval():
    found = [standing(Estimate(0.5, 0.4, 0.6), published) for published in (0.39, 0.4, 0.61)]
    assert found == ["above", "reproduced", "below"]
    assert standing(Estimate(0.5), 0.5) is None


@pytest.mark.parametrize(
    ("difference", "outcome"),
    [
        (Estimate(0, -0.01, 0.01), "does not recur"),
        (Estimate(-0.06, -0.11, -0.01), "may recur"),
        (Estimate(-0.3, -0.35, -0.25), "recurs"),
    ],
)
def test_the_ablation_says_whether_a_published_collapse_recurs(difference, outcome):
    def line(name, *loss):
        return SettingLine(name, None, [], {}, {}, {"dev": difference}, DYNAORD[loss], [])

    settings = [
        line("dynaord", 1.0, 0.7, 0.1, 0.4, "mse"),
        line("huber", 1.0, 0.7, 0.1, 0.4, "huber"),
        line("static_v3", 0.6, 0.6, 0.5, 0.5, "mse"),
    ]
    collapses = Ablation([], "dynaord", settings, True, []).collapses
    assert [(found.setting.name, found.outcome) for found in collapses] == [("static_v3", outcome)]


def test_each_dot_of_training_time_is_level_with_its_own_name_and_minutes():
    rows = [charts.Cost("a", 2.2, 0.31), charts.Cost("b", 35, 0.8), charts.Cost("c", 2.3, 0.3)]
    with styled():
        (axes,) = charts.cost(rows, NARROW).axes
    names, minutes = (
        {label.get_position()[1]: label.get_text() for label in side.get_yticklabels()}
        for side in (axes, *axes.child_axes)
    )
    dots = [(names[y], minutes[y], x) for x, y in axes.lines[0].get_xydata()]
    assert dots == [("b", "35", 0.8), ("c", "2.3", 0.3), ("a", "2.2", 0.31)]
