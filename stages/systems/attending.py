"""What DXA and SER share: a fine-tuned encoder under cross-attention, thawed gradually."""

from collections.abc import Iterable
from typing import Any, TypeVar

from torch import nn

from ..core.params import Count
from ..nn.checkpoints import load_encoder, load_tokenizer
from ..nn.crossing import AttentionWeights
from ..nn.thawing import Thawing, encoder_from_top
from ..nn.tokens import Span
from .zyc import Row, ZycConfig, ZycSystem


class AttendingConfig(ZycConfig):
    thaw_every: Count


A = TypeVar("A", bound=AttendingConfig)


class AttendingSystem(ZycSystem[A, Row]):
    def build_attention(self) -> nn.ModuleDict:
        checkpoint = self.config.encoder.checkpoint
        self.tokenizer = load_tokenizer(checkpoint)
        self.encoder: Any = load_encoder(checkpoint, self.config.encoder_dropout)
        self.width: int = self.encoder.config.hidden_size
        self.weigh = AttentionWeights(self.width)
        self.dropout = nn.Dropout(self.config.zyc.attention_dropout)
        self.attention = nn.ModuleDict({"weigh": self.weigh, "dropout": self.dropout})
        return nn.ModuleDict({"encoder": self.encoder, "attention": self.attention})

    def split(self, text: str) -> tuple[list[int], list[Span]]:
        """A text's ids and character offsets. It always has a token, to attend to or from."""
        tokens = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True
        )
        if not tokens["input_ids"]:
            return [self.tokenizer.unk_token_id], [(0, len(text))]
        return tokens["input_ids"], tokens["offset_mapping"]

    def joined(self, *segments: Iterable[int]) -> list[int]:
        ids = [self.tokenizer.cls_token_id]
        for segment in segments:
            ids += [*segment, self.tokenizer.sep_token_id]
        return ids

    def before_step(self) -> Thawing:
        heads = [self.classifier.parameters(), self.attention.parameters()]
        return Thawing([*heads, *encoder_from_top(self.encoder)], self.config.thaw_every)
