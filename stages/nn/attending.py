"""What DXA and SER hold: a fine-tuned encoder under a new cross-attention, thawed gradually."""

from collections.abc import Iterable
from typing import Any

from torch import nn

from .checkpoints import load_encoder, load_tokenizer
from .crossing import AttentionWeights
from .encoder import Encoder
from .runtime import Runtime
from .thawing import Thawing, encoder_from_top
from .tokens import Span


class AttendingNetwork(nn.Module):
    """An encoder with its tokenizer, under a new cross-attention.

    A system adds its own modules to `attention`, and then sets `classifier`. `encoder` is the
    transformers model, and `reader` runs it.
    """

    classifier: nn.Module

    def __init__(
        self,
        checkpoint: str,
        config: Any,
        runtime: Runtime,
        encoder_dropout: float,
        attention_dropout: float,
    ) -> None:
        super().__init__()
        self.tokenizer = load_tokenizer(checkpoint)
        # The bare model comes first, since saved models name its tensors by this path.
        self.encoder: Any = load_encoder(checkpoint, encoder_dropout, config=config)
        self.reader = Encoder(self.encoder, runtime, encoder_dropout)
        self.width = self.reader.width
        self.attention: Any = nn.ModuleDict(
            {"weigh": AttentionWeights(self.width), "dropout": nn.Dropout(attention_dropout)}
        )

    def split(self, text: str) -> tuple[list[int], list[Span]]:
        """A text's ids and character offsets. It always has a token, to attend to or from."""
        tokens = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True
        )
        if not tokens["input_ids"]:
            return [self.tokenizer.unk_token_id], [(0, len(text))]
        return tokens["input_ids"], tokens["offset_mapping"]

    def joined(self, *segments: Iterable[int]) -> list[int]:
        """Segments of token ids as one input: [CLS] first [SEP] second [SEP] and so on."""
        ids = [self.special("cls", "eos")]
        for segment in segments:
            ids += [*segment, self.special("sep", "eos")]
        return ids

    def special(self, name: str, otherwise: str) -> int:
        """A special token's id by `name`, or else by `otherwise`: T5 has no [CLS] or [MASK]."""
        token = getattr(self.tokenizer, f"{name}_token_id")
        return getattr(self.tokenizer, f"{otherwise}_token_id") if token is None else token

    def thawing(self, every: int) -> Thawing:
        """The classifier trains first, then the attention, then the layers from the top down."""
        heads = [self.classifier.parameters(), self.attention.parameters()]
        return Thawing([*heads, *encoder_from_top(self.encoder)], every)
