import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from stages.core.homonyms import find_homonym
from stages.core.metrics import correct, harmonic, score
from stages.inputs.corpus import mean_and_sd

choices = st.lists(st.integers(1, 5), min_size=5, max_size=6)
ratings = st.one_of(st.floats(0, 6), st.integers(1, 5))


def officially_correct(prediction, ratings):
    mean, sd = sum(ratings) / len(ratings), statistics.stdev(ratings)
    return mean - sd < prediction < mean + sd or abs(mean - prediction) < 1


@given(choices)
def test_accuracy_on_and_beside_its_boundary(ratings):
    mean, sd = label = mean_and_sd(ratings)
    for edge in (mean - sd, mean + sd, mean - 1, mean + 1):
        for prediction in (edge - 1e-9, edge, edge + 1e-9):
            assert correct([prediction], [label])[0] == officially_correct(prediction, ratings)


def test_the_boundary_is_strict():
    assert correct([4, 4.01, 1, 1.01], [(5, 0), (5, 0), (3, 2), (3, 2)]).tolist() == [0, 1, 0, 1]


@given(st.lists(st.tuples(ratings, choices), min_size=2, max_size=30))
def test_scores_follow_the_official_definitions(rows):
    predictions, labels = [p for p, _ in rows], [mean_and_sd(c) for _, c in rows]
    means = [mean for mean, _ in labels]
    scores = score(predictions, labels)
    assert scores["accuracy"] == pytest.approx(
        statistics.mean(officially_correct(*r) for r in rows)
    )
    if len(set(predictions)) == 1 or len(set(means)) == 1:
        assert scores["spearman"] is None
        assert scores["combined"] is None
    else:
        assert scores["spearman"] == pytest.approx(spearmanr(predictions, means)[0], abs=1e-9)
        assert scores["combined"] == (scores["spearman"] + scores["accuracy"]) / 2


@pytest.mark.parametrize(("rho", "expected"), [(None, 0), (-0.2, 0), (0.5, 0.6)])
def test_harmonic_mean(rho, expected):
    assert harmonic({"spearman": rho, "accuracy": 0.75}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("homonym", "text", "expected"),
    [
        ("goal", "The goalkeeper saw the Goal.", "Goal"),
        ("levels", "What level is it on?", "level"),
        ("tip", "She tipped him.", "tipped"),
        ("tipped", "He gave a tip.", "tip"),
        ("bank", "A riverbank.", None),
        ("c++", "I like c++ a lot.", "c++"),
    ],
)
def test_finding_a_homonym(homonym, text, expected):
    span = find_homonym(homonym, text)
    assert (span and text[slice(*span)]) == expected
