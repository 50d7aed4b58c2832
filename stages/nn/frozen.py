"""The precision that each weight is held in."""

from typing import Any

from torch import nn

from .runtime import Runtime


def hold_weights(model: Any, runtime: Runtime) -> None:
    """Cast a model's weights in place: all to fp32, but the large matrices that never train.

    For a CPU those stay mapped from the checkpoint's file, so that only what is used is read. For
    a GPU the layers' matrices get the working precision, so call this before moving the model.
    """
    words = model.get_input_embeddings().weight
    matrices = {id(module.weight) for module in _in_layers(model) if isinstance(module, nn.Linear)}
    for parameter in model.parameters():
        if parameter.requires_grad or not (parameter is words or id(parameter) in matrices):
            parameter.data = parameter.data.float()
        elif runtime.device.type != "cpu" and parameter is not words:
            parameter.data = parameter.data.to(runtime.dtype)


def _in_layers(model: nn.Module) -> list[nn.Module]:
    stacks = [module for module in model.modules() if isinstance(module, nn.ModuleList)]
    return [module for stack in stacks for module in stack.modules()]
