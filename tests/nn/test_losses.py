import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from stages.core.stories import Label
from stages.nn.distribution import expected_ratings, kl_loss, rating_targets
from stages.nn.loop import Progress, TrainingConfig, rate_factor
from stages.nn.ordinal import CoralHead, LossConfig, coral_ratings, hybrid_loss, soft_thresholds
from stages.systems.dynaord import share_done

LOGITS = torch.tensor([[math.log(9), math.log(3), 0.0, -math.log(3)]])  # 0.9, 0.75, 0.5, 0.25


def test_soft_thresholds_match_the_papers_example():
    assert soft_thresholds(torch.tensor([3.6]))[0].tolist() == pytest.approx([1, 1, 0.6, 0])


@given(st.floats(1, 5))
def test_soft_thresholds_add_up_to_the_rating(rating):
    assert 1 + soft_thresholds(torch.tensor([rating])).sum() == pytest.approx(rating, abs=1e-5)


@pytest.mark.parametrize(
    ("rating", "alpha", "beta", "regression", "expected"),
    [
        (3.6, 1, 0, "mse", 0.343468),  # -(ln .9 + ln .75 + ln .5 + ln .75) / 4
        (3.6, 0, 1, "mse", 0.04),  # the prediction is 3.4
        (3.6, 0.7, 0.4, "mse", 0.256428),
        (3.6, 0, 1, "huber", 0.02),
        (1.0, 0, 1, "huber", 1.9),  # 2.4 - 0.5
    ],
)
def test_hybrid_loss_by_hand(rating, alpha, beta, regression, expected):
    loss = hybrid_loss(LOGITS, torch.tensor([rating]), alpha, beta, regression)
    assert loss.item() == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.floats(-60, 60), min_size=4, max_size=4), st.floats(1, 5))
def test_losses_are_finite_fp32_even_from_half_logits(logits, rating):
    half = torch.tensor([logits]).half()
    loss = hybrid_loss(half, torch.tensor([rating]), 1, 1, "mse")
    assert loss.dtype == torch.float32
    assert 0 <= loss < math.inf
    assert 1 <= coral_ratings(half) <= 5


def test_biases_start_falling():
    assert CoralHead(3).biases.tolist() == pytest.approx([1, 1 / 3, -1 / 3, -1])


def test_schedule_by_hand():
    loss = LossConfig(alpha_0=1, alpha_T=0.7, beta_0=0.1, beta_T=0.4, regression="mse")
    by_epoch = [loss.weights(share_done(Progress(e, 10, 0, 1), "epoch")) for e in (0, 3, 9)]
    assert by_epoch == [pytest.approx(pair) for pair in [(1, 0.1), (0.9, 0.2), (0.7, 0.4)]]
    assert loss.weights(share_done(Progress(0, 1, 2, 5), "step")) == pytest.approx((0.85, 0.25))
    assert share_done(Progress(0, 1, 0, 1), "epoch") == 0


def test_warm_up_then_cosine_by_hand():
    config = TrainingConfig(epochs=1, batch_size=1, learning_rate=1, warmup=0.2, scheduler="cosine")
    factors = [rate_factor(config, step, 10) for step in (0, 1, 2, 6, 8)]
    assert factors == pytest.approx([0.5, 1, 1, 0.5, 0.146447], abs=1e-6)


def test_rating_targets_by_hand():
    normal, certain, between = rating_targets([Label(3, 1), Label(4, 0), Label(3.25, 0)]).tolist()
    assert normal == pytest.approx([0.05449, 0.24420, 0.40262, 0.24420, 0.05449], abs=1e-5)
    assert certain == [0, 0, 0, 1, 0]
    assert between == [0, 0, 0.75, 0.25, 0]


def test_kl_and_expected_rating_by_hand():
    uniform = torch.zeros(1, 5)
    assert kl_loss(uniform, rating_targets([Label(4, 0)])).item() == pytest.approx(math.log(5))
    assert expected_ratings(uniform).item() == pytest.approx(3)


@given(st.floats(1, 5), st.floats(0, 2.5))
def test_targets_are_distributions(mean, sd):
    targets = rating_targets([Label(mean, sd)])
    assert targets.sum() == pytest.approx(1, abs=1e-5)
    assert kl_loss((targets + 1e-30).log(), targets) == pytest.approx(0, abs=1e-5)
