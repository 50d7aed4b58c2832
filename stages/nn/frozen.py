"""A linear layer that does not train, so that oneDNN can lay its weight out once, not per call."""

from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

USUAL_TOKENS = 1024  # a hint for the layout; any number of tokens works


def lay_out(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), USUAL_TOKENS)


def multiply(inputs: Tensor, laid_out: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, laid_out, bias, "none", [], "")


class FrozenLinear:
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight, self.bias = weight, bias

    @cached_property
    def forwards(self) -> Tensor:
        return lay_out(self.weight)

    @cached_property
    def backwards(self) -> Tensor:
        return lay_out(self.weight.T)

    def __call__(self, inputs: Tensor) -> Tensor:
        if self._suits_onednn(inputs):
            return Multiply.apply(inputs, self)
        return F.linear(inputs, self.weight, self.bias)

    def _suits_onednn(self, inputs: Tensor) -> bool:
        if inputs.device.type != "cpu" or not torch.backends.mkldnn.is_available():
            return False
        if inputs.dtype == torch.bfloat16:
            return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
        # Training would hold two more copies of each weight, which in fp32 is gigabytes.
        return inputs.dtype == torch.float32 and not torch.is_grad_enabled()


class Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, layer: FrozenLinear) -> Tensor:
        ctx.layer = layer
        return multiply(inputs, layer.forwards, layer.bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return multiply(gradients[0], ctx.layer.backwards, None), None
