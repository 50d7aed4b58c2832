"""Sending a stock model's large products to weights that are cast, merged and laid out once."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .linear import Products, base_of, is_adapted

# Architectures that use these names only call such a module, and never read its weight.
REROUTED = (
    "q_proj",
    "k_proj",
    "v_proj",
    "o_proj",
    "gate_proj",
    "up_proj",
    "down_proj",
    "qkv_proj",
    "gate_up_proj",
)


def layout_pays() -> bool:
    """Whether to use oneDNN. With AVX2 alone, MKL is a fifth faster on matrices of this size."""
    return (
        torch.backends.cpu.get_cpu_capability() != "AVX2" or not torch.backends.mkl.is_available()
    )


def _product(products: Products, layer: Any, inputs: Tensor) -> Tensor:
    if is_adapted(layer) and not torch.is_grad_enabled():
        # Its merged weight takes their place, and a large model has no room for both.
        products.lasting.pop(base_of(layer), None)
    outputs = products(layer, inputs.reshape(-1, inputs.shape[-1]))
    return outputs.unflatten(0, inputs.shape[:-1])


def reroute(layers: nn.Module, products: Products) -> None:
    """Make the usual linear modules in these layers multiply through `products`, on a CPU.

    Their weights stay mapped from the checkpoint's file. Any others are cast to fp32.
    """
    for name, module in layers.named_children():
        if name in REROUTED and isinstance(getattr(module, "base_layer", module), nn.Linear):
            module.forward = partial(_product, products, module)
        elif isinstance(module, nn.Linear):
            module.float()
        else:
            reroute(module, products)
