"""Any encoder that the packed layers do not know, through stock transformers."""

from typing import Any

from torch import Tensor, nn

from .packed import Packed
from .runtime import Runtime


def token_types(model: Any, packed: Packed) -> dict[str, Tensor]:
    has_types = getattr(model.config, "type_vocab_size", 0) > 0
    return {"token_type_ids": packed.types} if has_types else {}


class StockLayers(nn.Module):
    """It runs whole, so no lower layer's output is cached."""

    def __init__(self, model: Any, runtime: Runtime) -> None:
        super().__init__()
        self.model, self.runtime = model.float(), runtime

    def embed(self, words: Tensor, packed: Packed) -> Tensor:
        return packed.tokens(words)

    def forward(
        self, states: Tensor, packed: Packed, part: slice, wanted: Tensor | None = None
    ) -> Tensor:
        with self.runtime.autocast():
            output = self.model(
                inputs_embeds=packed.grid(states)[:, : max(packed.lengths)],
                attention_mask=packed.mask,
                **token_types(self.model, packed),
            )
        states = packed.tokens(output.last_hidden_state.float())
        return states if wanted is None else states.index_select(0, wanted)
