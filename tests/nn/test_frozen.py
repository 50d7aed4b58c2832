"""oneDNN's private operators against torch's own linear. A breaking upgrade fails here."""

import pytest
import torch
import torch.nn.functional as F

from stages.nn.frozen import FrozenLinear, Multiply


@pytest.mark.parametrize("tokens", [1, 37, 1500])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.05)])
def test_outputs_and_gradients_equal_torchs(dtype, tolerance, tokens):
    if dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        pytest.skip("oneDNN has no bf16 on this CPU")
    torch.manual_seed(0)
    weight, bias = (torch.randn(96, 64) / 8).to(dtype), torch.randn(96).to(dtype)
    inputs = torch.randn(tokens, 64).to(dtype).requires_grad_()
    direction = torch.randn(96, tokens).to(dtype).T  # gradients need not be contiguous
    # Not `layer(inputs)`, which in fp32 leaves training to the very F.linear it is held to.
    found, expected = (
        Multiply.apply(inputs, FrozenLinear(weight, bias)),
        F.linear(inputs, weight, bias),
    )
    gradients = [torch.autograd.grad(side, inputs, direction) for side in (found, expected)]
    layer = FrozenLinear(weight, bias)
    with torch.no_grad():
        predicted = layer(inputs)
    assert vars(layer)["forwards"].is_mkldnn
    for ours, theirs in ((found, expected), (predicted, expected), gradients):
        torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=0)
