"""Verdicts at one, two and three seeds a side. `pytest -s` prints the simulation's table."""

import numpy as np
import pytest

from stages.stats import intervals
from stages.stats.intervals import Bootstrap

HOMONYMS, ROWS, TRIALS = 55, 6, 400


def trial(generator, seeds, gain=0.0, luck=0.0):
    """Two settings on one split. Their errors are partly a homonym's, a setting's and a run's own.

    `gain` is the share by which the second setting's errors are smaller. `luck` is the sd of the
    share by which a seed makes one run's errors larger or smaller, on every homonym alike.
    """

    def clustered(shared, own):
        by_homonym = generator.normal(0, shared, HOMONYMS).repeat(ROWS)
        return by_homonym + generator.normal(0, own, HOMONYMS * ROWS)

    means = np.clip(np.round(5 * (3 + clustered(0.6, 1))) / 5, 1, 5)
    labels = np.column_stack([means, generator.uniform(0, 1.6, len(means))])
    hardness, sides = clustered(0.6, 0.6), []
    for size in (1, 1 - gain):
        errors = hardness + clustered(0.15, 0.15)
        sizes = size * (1 + generator.normal(0, luck, seeds))
        sides.append({s: means + sizes[s] * (errors + clustered(0.15, 0.15)) for s in range(seeds)})
    return Bootstrap(labels, np.arange(HOMONYMS).repeat(ROWS).astype(str)), *sides


def share_called_different(seeds, **truth):
    generator, found = np.random.default_rng(seeds), []
    for _ in range(TRIALS):
        bootstrap, before, after = trial(generator, seeds, **truth)
        found.append(bootstrap.difference_over_seeds(before, after))
    share = np.mean([estimate.verdict != "within noise" for estimate in found])
    mean = np.mean([estimate.value for estimate in found])
    print(f"{seeds} seeds, {truth}: mean difference {mean:+.3f}, {share:.1%} called different")
    return share


@pytest.fixture
def fewer_draws(monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 200)


@pytest.mark.parametrize(("seeds", "power"), [(1, 0.4), (2, 0.5), (3, 0.5)])
def test_false_alarms_are_near_5_in_100_and_a_gain_of_0_03_is_often_seen(fewer_draws, seeds, power):
    assert 0.02 <= share_called_different(seeds) <= 0.08
    assert share_called_different(seeds, gain=0.08) >= power


def test_only_three_seeds_guard_against_a_seeds_own_luck(fewer_draws):
    assert share_called_different(1, luck=0.04) > 0.1
    assert 0.02 <= share_called_different(3, luck=0.04) <= 0.09


def test_the_references_further_seeds_leave_the_interval_alone():
    bootstrap, reference, setting = trial(np.random.default_rng(0), 3, luck=0.04)
    found = [
        (
            bootstrap.difference_over_seeds(runs, {0: setting[0]}),
            bootstrap.pairing(runs, {0: setting[0]}),
        )
        for runs in ({seed: reference[seed] for seed in range(count)} for count in (1, 2, 3))
    ]
    assert {estimate for estimate, _ in found} == {bootstrap.difference(reference[0], setting[0])}
    assert {pairing.scope for _, pairing in found} == {"at one seed"}
    sd = bootstrap.spread(reference).sd
    assert (found[0][1].caveat, found[2][1].caveat) == ("", f"seeds vary with an sd of {sd:.3f}")


@pytest.mark.parametrize(
    ("theirs", "compared", "scope"),
    [
        ([0, 1], [0, 1], "at two seeds"),
        ([0, 1, 2], [0, 1, 2], "over 3 seeds"),
        ([2, 3, 4], [0, 1, 2], "over 3 seeds"),
        ([7], [0, 1, 2], "at one seed"),
    ],
)
def test_which_seeds_are_compared(theirs, compared, scope):
    bootstrap, ours, runs = trial(np.random.default_rng(0), 3)
    other = dict(zip(theirs, runs.values(), strict=False))
    pairing = bootstrap.pairing(ours, other)
    assert (pairing.before.seeds, pairing.scope) == (compared, scope)
    there, back = (
        bootstrap.difference_over_seeds(*sides) for sides in ((ours, other), (other, ours))
    )
    assert there.value == pytest.approx(pairing.after.mean - pairing.before.mean)
    assert (there.low, there.p) == pytest.approx((-back.high, back.p))
