import numpy as np
import pytest

from stages.core.metrics import score
from stages.report.published import CALIBRATED_GPT4O, published_for
from stages.stats import calibration, ensembles, intervals
from stages.stats.intervals import Bootstrap
from tests.html.written import Written


def simulate(generator, homonyms, rows=10):
    """Two systems whose errors, like the ratings, are partly shared within a homonym."""

    def clustered(shared, own):
        return generator.normal(0, shared, homonyms).repeat(rows) + generator.normal(
            0, own, homonyms * rows
        )

    means = np.clip(np.round(5 * (3 + clustered(0.6, 1))) / 5, 1, 5)
    labels = np.column_stack([means, generator.uniform(0, 1.6, len(means))])
    names = np.arange(homonyms).repeat(rows).astype(str)
    return means + clustered(0.9, 0.5), means + clustered(0.7, 0.5), labels, names


def test_the_paired_interval_covers_the_true_difference_95_times_in_100(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 500)
    generator = np.random.default_rng(0)
    first, second, labels, _ = simulate(generator, 60_000)
    truth = score(second, labels)["combined"] - score(first, labels)["combined"]
    covered = []
    for _ in range(400):
        first, second, labels, names = simulate(generator, 55)
        found = Bootstrap(labels, names).difference(first, second)
        covered.append(found.low <= truth <= found.high)
        if abs(found.p - 0.05) > 0.01:  # nearer, the draws are too few to tell
            assert (found.p < 0.05) == (found.verdict != "within noise")
    assert 0.92 <= np.mean(covered) <= 0.98


def test_a_weighted_draw_equals_scoring_the_repeated_rows():
    first, _, labels, names = simulate(np.random.default_rng(1), 12)
    first, bootstrap = first.round(), Bootstrap(labels, names)
    resampled = bootstrap.resampled(first)
    for draw in range(5):
        rows = np.arange(len(first)).repeat(bootstrap.draws[draw, bootstrap.cluster])
        found = {metric: values[draw] for metric, values in resampled.items()}
        assert found == pytest.approx(score(first[rows], labels[rows]))


def test_variation_between_seeds_widens_the_interval():
    worse, better, labels, names = simulate(np.random.default_rng(2), 55)
    bootstrap, perfect = Bootstrap(labels, names), labels[:, 0]
    for first_seed in (0, 3):  # the same seeds, then others
        steady, lucky_once = (
            bootstrap.difference_over_seeds(
                dict(enumerate([worse] * 3)), dict(enumerate(runs, first_seed))
            )
            for runs in ([perfect] * 3, [perfect, worse, better])
        )
        assert steady.verdict == "better"
        assert (lucky_once.value > 0.1, lucky_once.verdict) == (True, "within noise")


def test_a_lucky_seed_is_not_credited_to_the_setting():
    worse, better, labels, names = simulate(np.random.default_rng(2), 55)
    bootstrap, reference = Bootstrap(labels, names), {42: labels[:, 0], 43: worse, 44: better}
    once = bootstrap.difference_over_seeds(reference, {42: reference[42]})
    assert once.low == once.value == once.high == 0
    assert bootstrap.difference_over_seeds(reference, reference) == intervals.Estimate(0, 0, 0, 1)


def test_calibration_raises_accuracy_and_keeps_ranks():
    _, ratings, labels, names = simulate(np.random.default_rng(3), 55)
    timid = (3 + (ratings - 3) / 4).tolist()
    before = score(timid, labels)
    mapped = score(calibration.apply(calibration.fit(timid, labels), timid), labels)
    held_out = score(calibration.cross_validated(timid, labels, names), labels)
    assert mapped["spearman"] == pytest.approx(before["spearman"])
    assert held_out["spearman"] == pytest.approx(before["spearman"], abs=0.003)
    assert held_out["accuracy"] > before["accuracy"] + 0.05


def gpt4o_on(split, shared):
    """Its ratings, the labels and the homonyms."""
    from stages.inputs.corpus import read_corpus
    from stages.inputs.table import as_table
    from tests.support import ratings_in

    rows = as_table(read_corpus(shared / f"ambistory/{split}.json"))
    ratings = ratings_in((shared / f"predictions/outside/gpt4o/{split}.jsonl").read_text())
    return ratings, list(zip(rows["average"], rows["stdev"], strict=True)), rows["homonym"]


def test_calibration_suits_a_language_models_whole_numbers(shared):
    whole, labels, homonyms = gpt4o_on("dev", shared)
    before = score(whole, labels)
    held_out = score(calibration.cross_validated(whole, labels, homonyms), labels)
    assert held_out["spearman"] > before["spearman"] - 0.01
    assert held_out["accuracy"] > before["accuracy"] + 0.13


def test_the_report_quotes_what_calibration_does_to_gpt4o(shared):
    fitted = calibration.fit(*gpt4o_on("dev", shared)[:2])
    whole, labels, _ = gpt4o_on("test", shared)
    scores = [score(rows, labels)["combined"] for rows in (whole, calibration.apply(fitted, whole))]
    assert tuple(round(found, 3) for found in scores) == CALIBRATED_GPT4O


def test_a_cross_validated_rating_ignores_its_own_homonyms_labels():
    _, ratings, labels, names = simulate(np.random.default_rng(4), 10)
    own, altered = names == "3", labels.copy()
    altered[own] = (5, 0)
    before, after = (
        np.array(calibration.cross_validated(ratings, x, names)) for x in (labels, altered)
    )
    assert (before[own] == after[own]).all()
    assert (before != after).any()


def test_holms_correction_by_hand():
    assert intervals.holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize("seed", range(5))
def test_fitted_weights_leave_less_error_than_any_others(seed):
    generator = np.random.default_rng(seed)
    first, second, labels, _ = simulate(generator, 30)
    members = np.array([first, second, 6 - first])

    def error(weights):
        return np.mean((ensembles.apply(weights, members) - labels[:, 0]) ** 2)

    weights = ensembles.fit(members, labels)
    assert (min(weights) >= 0, sum(weights)) == (True, pytest.approx(1))
    assert error(weights) <= min(map(error, generator.dirichlet([0.5] * 3, 300)))


def test_a_cross_validated_ensemble_ignores_its_own_homonyms_labels():
    first, second, labels, names = simulate(np.random.default_rng(4), 10)
    own, altered = names == "3", labels.copy()
    altered[own, 0] = first[own]
    before, after = (
        np.array(ensembles.cross_validated([first, second], x, names)) for x in (labels, altered)
    )
    assert (before[own] == after[own]).all()
    assert (before != after).any()


def test_a_published_figure_needs_all_five_loss_values(tmp_path):
    def published(**changed):
        loss = {"alpha_0": 1, "alpha_T": 0.6, "beta_0": 0.1, "beta_T": 0.4, "regression": "mse"}
        written.trained("dynaord", 0.5, "dynaord", settings={"loss": loss | changed})
        return published_for(written.store().row("dynaord"))

    written = Written(tmp_path)
    assert published() is None
    assert published(beta_T=0.5).combined == 0.7267
