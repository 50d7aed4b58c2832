"""oneDNN's private operators against torch's own linear. A breaking upgrade fails here."""

import pytest
import torch
import torch.nn.functional as F
from transformers.activations import ACT2FN

from stages.nn.fast.linear import Matrix, Multiply, has_onednn


@pytest.mark.parametrize("tokens", [1, 37, 1500])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.05)])
def test_outputs_and_gradients_equal_torchs(dtype, tolerance, tokens):
    if not has_onednn(torch.device("cpu"), dtype):
        pytest.skip("oneDNN has no such products on this CPU")
    torch.manual_seed(0)
    weight, bias = (torch.randn(96, 64) / 8).to(dtype), torch.randn(96).to(dtype)
    inputs = torch.randn(tokens, 64).to(dtype).requires_grad_()
    direction = torch.randn(96, tokens).to(dtype).T  # gradients need not be contiguous
    matrix = Matrix(weight, bias, dtype)
    found, expected = Multiply.apply(inputs, matrix), F.linear(inputs, weight, bias)
    gradients = [torch.autograd.grad(side, inputs, direction) for side in (found, expected)]
    assert matrix.forwards.is_mkldnn
    activated = [
        (matrix.times(inputs.detach(), name), ACT2FN[name](expected))
        for name in ("gelu", "gelu_new", "relu", "silu")
    ]
    for ours, theirs in ((found, expected), gradients, *activated):
        torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=0)
