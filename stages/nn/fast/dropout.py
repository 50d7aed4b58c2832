"""Dropout with 16 random bits an element, which on a CPU is far cheaper than torch's."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


def dropout_factors(like: Tensor, rate: float) -> Tensor:
    """0 for an element that is dropped, and 1 / (1 - rate) for the others."""
    if like.device.type != "cpu":
        return F.dropout(torch.ones_like(like), rate)
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    bits = generator.random_raw(like.numel() // 4 + 1).view(np.int16)[: like.numel()]
    least_kept = min(round(rate * 2**16), 2**16 - 1) - 2**15
    kept = torch.from_numpy(bits).view(like.shape).ge_(least_kept)
    factor = like.new_tensor(1 / (1 - rate))
    if like.dtype.itemsize == 2:  # the factor's bits times 0 or 1, which spares a cast
        return kept.mul_(factor.view(torch.int16)).view(like.dtype)
    return kept.to(like.dtype).mul_(factor)


def dropout(values: Tensor, rate: float) -> Tensor:
    """The values with a share `rate` of them zeroed, and the others scaled to keep the mean."""
    if not rate:
        return values
    if values.device.type != "cpu":  # where torch's is a single kernel
        return F.dropout(values, rate)
    return values * dropout_factors(values, rate)
