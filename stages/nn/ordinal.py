"""CORAL ordinal regression, and DynaOrd's scheduled loss on top of it."""

from typing import Literal, Self

import torch
import torch.nn.functional as F
from pydantic import model_validator
from torch import Tensor, nn

from ..core.params import NonNegative, Strict

THRESHOLDS = 4


class LossConfig(Strict):
    """The weights of CORAL (α) and regression (β) at the start and end of training."""

    alpha_0: NonNegative
    alpha_T: NonNegative
    beta_0: NonNegative
    beta_T: NonNegative
    regression: Literal["mse", "huber"]

    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if not (self.alpha_0 or self.alpha_T or self.beta_0 or self.beta_T):
            raise ValueError("all four weights are 0, so nothing would be learned")
        return self

    def weights(self, done: float) -> tuple[float, float]:
        """α and β when a share `done` of training has passed (Khan 2026, eq. 8 and 9)."""
        return (
            self.alpha_0 + (self.alpha_T - self.alpha_0) * done,
            self.beta_0 + (self.beta_T - self.beta_0) * done,
        )


STEADY = LossConfig(alpha_0=1, alpha_T=1, beta_0=0.25, beta_T=0.25, regression="mse")


class CoralHead(nn.Module):
    """One weight vector and four falling biases (Cao et al. 2020): (batch, width) -> (batch, 4)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.shared = nn.Linear(width, 1, bias=False)
        self.biases = nn.Parameter(torch.linspace(1, -1, THRESHOLDS))

    def forward(self, features: Tensor) -> Tensor:
        """The logit that each row's rating passes 1, 2, 3 and 4."""
        return self.shared(features) + self.biases


def soft_thresholds(ratings: Tensor) -> Tensor:
    """How far each rating lies past 1, 2, 3 and 4 (eq. 5): 3.6 gives [1, 1, 0.6, 0].

    (batch,) -> (batch, 4)
    """
    return (ratings[:, None] - torch.arange(1, THRESHOLDS + 1, device=ratings.device)).clamp(0, 1)


def coral_ratings(logits: Tensor) -> Tensor:
    """One plus the chances of passing each threshold (eq. 4): (batch, 4) -> (batch,)."""
    return 1 + logits.float().sigmoid().sum(-1)


def hybrid_loss(
    logits: Tensor, ratings: Tensor, alpha: float, beta: float, regression: str
) -> Tensor:
    """α · CORAL + β · MSE or Huber (eq. 6 and 7), in fp32: (batch, 4), (batch,) -> ()."""
    coral = F.binary_cross_entropy_with_logits(logits.float(), soft_thresholds(ratings))
    distance = F.mse_loss if regression == "mse" else F.huber_loss
    return alpha * coral + beta * distance(coral_ratings(logits), ratings)
