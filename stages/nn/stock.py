"""Any encoder that the packed layers do not know, through stock transformers."""

from typing import Any

from torch import Tensor, nn

from ..core.errors import warn
from .frozen import hold_weights
from .packed import Packed
from .runtime import Runtime


def token_types(model: Any, packed: Packed) -> dict[str, Tensor]:
    """The `token_type_ids` argument, for a model that takes one."""
    has_types = getattr(model.config, "type_vocab_size", 0) > 0
    return {"token_type_ids": packed.types} if has_types else {}


class StockLayers(nn.Module):
    """Stands in for `PackedLayers`. The model runs whole, so no lower layer's output is cached."""

    checkpointing = False

    def __init__(self, model: Any, runtime: Runtime) -> None:
        super().__init__()
        self.model, self.runtime = model, runtime
        hold_weights(model, runtime)

    def set_checkpointing(self, enabled: bool) -> None:
        """Turn transformers' own gradient checkpointing on or off."""
        model = self.model
        if enabled == self.checkpointing:
            return
        if not model.supports_gradient_checkpointing:
            warn(f"transformers has no gradient checkpointing for {model.config.model_type}")
            return
        # Transformers has renamed these, and warns of the old names.
        name = "activation" if hasattr(model, "activation_checkpointing_enable") else "gradient"
        if enabled:
            getattr(model, f"{name}_checkpointing_enable")({"use_reentrant": False})
        else:
            getattr(model, f"{name}_checkpointing_disable")()
        self.checkpointing = enabled

    def embed(self, words: Tensor, packed: Packed) -> Tensor:
        """Only packs the word vectors, since the model adds their positions itself."""
        return packed.tokens(words)

    def forward(
        self, states: Tensor, packed: Packed, part: slice, wanted: Tensor | None = None
    ) -> Tensor:
        """The final states of all tokens, or of those `wanted`: (tokens, width), in fp32."""
        with self.runtime.autocast():
            output = self.model(
                inputs_embeds=packed.grid(states)[:, : max(packed.lengths)],
                attention_mask=packed.mask,
                **token_types(self.model, packed),
            )
        states = packed.tokens(output.last_hidden_state.float())
        return states if wanted is None else states.index_select(0, wanted)
