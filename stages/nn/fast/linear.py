"""Linear layers and their peft adapters, on weights that oneDNN lays out once, not per call."""

from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .dropout import dropout

USUAL_TOKENS = 1024  # a hint for the layout; any number of tokens works
ADAPTER = "default"
# oneDNN's name and variant for each activation that it applies within a product.
FUSED = {
    None: ("none", ""),
    "relu": ("relu", ""),
    "gelu": ("gelu", "none"),
    "gelu_new": ("gelu", "tanh"),
}


def activate(values: Tensor, activation: str | None) -> Tensor:
    """Apply the activation that a transformers config names, if any."""
    from transformers.activations import ACT2FN

    if activation == "gelu_new":  # which transformers spells out in eight operations
        return F.gelu(values, approximate="tanh")
    return ACT2FN[activation](values) if activation else values


def has_onednn(device: torch.device, dtype: torch.dtype) -> bool:
    """Whether oneDNN multiplies natively on this device at this precision."""
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    native_bf16 = dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return bool(dtype == torch.float32 or native_bf16)


def is_adapted(layer: Any) -> bool:
    """Whether peft has wrapped a linear layer in an adapter."""
    return not isinstance(layer, nn.Linear)


def base_of(layer: Any) -> Any:
    """The pretrained linear layer, whether or not it has an adapter."""
    return layer.base_layer if is_adapted(layer) else layer


def adapter_dropout(layer: Any) -> float:
    """The rate at which an adapted layer drops its adapter's inputs now."""
    return getattr(layer.lora_dropout[ADAPTER], "p", 0.0) if layer.training else 0.0


def merged_weight(layer: Any) -> Tensor:
    """An adapted layer's weight with its adapter added, in fp32."""
    down, up = layer.lora_A[ADAPTER].weight, layer.lora_B[ADAPTER].weight
    weight = layer.base_layer.weight.to(torch.float32, copy=True)
    return weight.addmm_(up, down, alpha=layer.scaling[ADAPTER])


class Matrix:
    """A weight and bias at the working precision, in each layout when it is first needed."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype, lay_out: bool = True
    ) -> None:
        self.source: Tensor = weight.detach()
        self.dtype, self.onednn = dtype, lay_out and has_onednn(weight.device, dtype)
        self.bias = None if bias is None else bias.detach().to(dtype)

    @cached_property
    def plain(self) -> Tensor:
        """The weight as an ordinary tensor."""
        return self.source.to(self.dtype)

    @cached_property
    def forwards(self) -> Tensor:
        """The weight in oneDNN's layout."""
        return torch.ops.mkldnn._reorder_linear_weight(self.source.to(self.dtype), USUAL_TOKENS)

    @cached_property
    def backwards(self) -> Tensor:
        """The weight's transpose in oneDNN's layout."""
        return torch.ops.mkldnn._reorder_linear_weight(self.source.to(self.dtype).T, USUAL_TOKENS)

    def times(self, inputs: Tensor, activation: str | None = None) -> Tensor:
        """The layer's activated output: (tokens, inputs) -> (tokens, outputs)."""
        if not self.onednn:
            return activate(F.linear(inputs, self.plain, self.bias), activation)
        if activation not in FUSED:
            return activate(self.times(inputs), activation)
        name, variant = FUSED[activation]
        multiply = torch.ops.mkldnn._linear_pointwise
        return multiply(inputs, self.forwards, self.bias, name, [], variant)

    def transposed_times(self, gradient: Tensor) -> Tensor:
        """The inputs' gradient from the outputs': (tokens, outputs) -> (tokens, inputs)."""
        if not self.onednn:
            return gradient @ self.plain
        return torch.ops.mkldnn._linear_pointwise(gradient, self.backwards, None, "none", [], "")


class Multiply(torch.autograd.Function):
    """A product with a frozen `Matrix`, which gives a gradient to the inputs alone."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, matrix: Matrix) -> Tensor:
        """The matrix's layer on the inputs: (tokens, inputs) -> (tokens, outputs)."""
        ctx.matrix = matrix
        return matrix.times(inputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        """The inputs' gradient from the outputs'. The matrix gets none."""
        return ctx.matrix.transposed_times(gradients[0]), None


class Products:
    """Applies any of one model's linear layers, adapted or not, to (tokens, width)."""

    def __init__(self, model: nn.Module, dtype: torch.dtype, lay_out: bool = True) -> None:
        self.dtype = dtype
        self.lay_out = lay_out  # False keeps weights plain, for torch's usual product
        self.never_trained = {id(p) for p in model.parameters() if not p.requires_grad}
        self.lasting: dict[object, Any] = {}  # whatever is made of weights that never train
        self.passing: dict[object, Any] = {}  # whatever holds only until a weight changes

    def matrix(self, layer: Any) -> Matrix:
        """A plain linear layer's weights, kept for as long as they stay the same."""
        kept = self.lasting if id(layer.weight) in self.never_trained else self.passing
        if layer not in kept:
            kept[layer] = Matrix(layer.weight, layer.bias, self.dtype, self.lay_out)
        return kept[layer]

    def merged(self, layer: Any) -> Matrix:
        """An adapted layer as one matrix, for prediction."""
        if layer not in self.passing:
            weight = merged_weight(layer).to(self.dtype)
            matrix = Matrix(weight, layer.base_layer.bias, self.dtype, self.lay_out)
            self.passing[layer] = matrix
            if matrix.onednn:  # or each merged weight would be held twice
                matrix.source = matrix.forwards
        return self.passing[layer]

    def begin_batch(self) -> None:
        """Call this before a batch's first product."""

    def adapter(self, layer: Any) -> tuple[Tensor, Tensor]:
        """An adapted layer's (rank, inputs) and its scaled (outputs, rank), ready to multiply."""
        down, up = layer.lora_A[ADAPTER].weight, layer.lora_B[ADAPTER].weight
        return down.to(self.dtype), (up * layer.scaling[ADAPTER]).to(self.dtype)

    def frozen(self, layer: Any, inputs: Tensor) -> Tensor:
        """The output of a plain linear layer whose weights need no gradient."""
        return Multiply.apply(inputs, self.matrix(layer))

    def __call__(self, layer: Any, inputs: Tensor, activation: str | None = None) -> Tensor:
        """The layer's activated output, at the working precision."""
        inputs, adapted = inputs.to(self.dtype), is_adapted(layer)
        if not torch.is_grad_enabled():
            return (self.merged if adapted else self.matrix)(layer).times(inputs, activation)
        base = base_of(layer)
        if base.weight.requires_grad:  # a layout would serve one step, and cost more than it saves
            bias = None if base.bias is None else base.bias.to(self.dtype)
            outputs = F.linear(inputs, base.weight.to(self.dtype), bias)
        else:
            outputs = self.frozen(base, inputs)
        if adapted:
            down, up = self.adapter(layer)
            outputs = outputs.addmm_(F.linear(dropout(inputs, adapter_dropout(layer)), down), up.T)
        return activate(outputs, activation)
