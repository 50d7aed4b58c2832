"""ZYC's classifier over the five ratings, with its targets and loss."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.stories import Label

RATINGS = 5


def xavier_linear(inputs: int, outputs: int) -> nn.Linear:
    """A new linear layer with Xavier's uniform weights and zero biases."""
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def classifier(inputs: int, hidden: int, dropout: float) -> nn.Sequential:
    """One hidden layer, from features to a logit for each rating: (rows, inputs) -> (rows, 5)."""
    return nn.Sequential(
        xavier_linear(inputs, hidden),
        nn.ReLU(),
        nn.Dropout(dropout),
        xavier_linear(hidden, RATINGS),
    )


def rating_targets(labels: Sequence[Label]) -> Tensor:
    """A normal density at 1 to 5, normalised: (batch, 5).

    At sd 0 it is one-hot; a mean between two ratings is then shared so as to keep that mean.
    """
    mean, sd = torch.tensor(labels, dtype=torch.float32).T[:, :, None]
    distance = torch.arange(1, RATINGS + 1) - mean
    normal = (-((distance / sd.clamp(min=1e-3)) ** 2) / 2).softmax(-1)
    return torch.where(sd > 0, normal, (1 - distance.abs()).clamp(min=0))


def kl_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """KL(target ‖ predicted), averaged over rows, in fp32: (batch, 5), (batch, 5) -> ()."""
    return F.kl_div(logits.float().log_softmax(-1), targets, reduction="batchmean")


def expected_ratings(logits: Tensor) -> Tensor:
    """The mean rating under each row's predicted distribution: (batch, 5) -> (batch,)."""
    return (logits.float().softmax(-1) * torch.arange(1, RATINGS + 1, device=logits.device)).sum(-1)
