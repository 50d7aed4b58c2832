"""Finding the parts of any causal model by their usual names, as no table could list them all."""

import re
from collections.abc import Iterator
from typing import Any

from torch import nn

from ..core.errors import UserError
from .lora import LoraConfig, Target, adapt, scale_by_spread

IN_ATTENTION = re.compile(r"attn|attention|mixer")
ROUTERS = ("gate", "router")  # they choose among experts, and are left as they are
# By a linear layer's own name. Any other in attention is one matrix for all of the first three.
ATTENTION_TARGETS: dict[Target, str] = {
    "query": r"q|q_.*|query",
    "key": r"k|k_.*|key",
    "value": r"v|v_.*|value",
    "attention_output": r"o|o_.*|out.*|dense|c_proj",
}


def layer_stack(model: Any) -> tuple[str, nn.ModuleList]:
    """The list of a causal model's layers, and its path in the model."""
    for path, module in model.named_modules():
        if isinstance(module, nn.ModuleList) and len(module) == model.config.num_hidden_layers:
            return path, module
    raise UserError(f"cannot find the layers of a {model.config.model_type} model")


def _targets_of(path: str) -> set[Target]:
    """The targets that adapt the linear module at this path within a layer."""
    name = path.rpartition(".")[2]
    if not IN_ATTENTION.search(path):
        return set() if name in ROUTERS else {"feed_forward"}
    named = {target for target, names in ATTENTION_TARGETS.items() if re.fullmatch(names, name)}
    return named or {"query", "key", "value"}


def _linear_paths(layer: nn.Module) -> Iterator[str]:
    from transformers.pytorch_utils import Conv1D  # GPT-2's linear layer

    return (path for path, part in layer.named_modules() if isinstance(part, nn.Linear | Conv1D))


def add_causal_adapters(model: Any, lora: LoraConfig, frozen_layers: int) -> None:
    """Freeze a causal model, and give adapters to its layers above the lowest `frozen_layers`."""
    stack_path, stack = layer_stack(model)
    paths = [
        f"{stack_path}.{number}.{path}"
        for number in range(frozen_layers, len(stack))
        for path in _linear_paths(stack[number])
        if _targets_of(path) & set(lora.targets)
    ]
    subject = f"the {', '.join(lora.targets)} of a {model.config.model_type} model"
    if not paths:
        raise UserError(f"cannot find {subject}: choose other `adapters.targets`")
    try:
        adapt(model, lora, paths)
    except ValueError as error:
        raise UserError(f"peft cannot adapt {subject}: {error}") from None
    scale_by_spread(model)
