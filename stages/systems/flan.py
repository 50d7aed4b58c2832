"""`rival`'s contests, put to Flan-T5 as a question that its own decoder answers."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..core.errors import UserError
from ..core.homonyms import homonym_span
from ..core.stories import Story
from ..nn.checkpoints import load_model
from ..nn.contests import PooledInput
from ..nn.fast.decoder import FirstStep
from ..nn.lora import adapt
from ..nn.packed import Packed
from ..nn.states import Tokens
from ..nn.tokens import positions_in
from .rival import Rival

OPENING = 'Does "'
FEATURE_SCALE = 0.25
CROSS_ATTENTION = ("layer.1.EncDecAttention.q", "layer.1.EncDecAttention.o")


class Flan(Rival):
    def build_readers(self) -> dict[str, nn.Module]:
        config, dropout = self.config.encoder, self.config.encoder_dropout
        if (kind := self.model_config.model_type) != "t5":
            raise UserError(f"{self.name} needs a T5 checkpoint, and {config.checkpoint} is {kind}")
        model = load_model(
            config.checkpoint,
            self.model_config,
            "T5ForConditionalGeneration",
            dropout,
            config.layers,
        )
        layers = range(len(model.decoder.block))
        paths = [f"block.{layer}.{path}" for layer in layers for path in CROSS_ATTENTION]
        adapt(model.decoder, self.config.adapters, paths)
        encoder = self.build_encoder(self.config.adapters, model.encoder)
        self.decoder = FirstStep(model, self.runtime, dropout)
        yes, no = (self.tokenizer(word).input_ids[0] for word in ("yes", "no"))
        words = model.lm_head.weight.detach()
        self.yes_over_no = (words[yes].float() - words[no].float()).to(self.runtime.device)
        return {"encoder": encoder, "decoder": self.decoder}

    def encode(self, story: Story) -> PooledInput:
        question = f'{OPENING}{story.homonym}" here mean "{story.judged_meaning}"'
        question += f', as in "{story.example_sentence}"' if story.example_sentence else ""
        text = f"{story.context} {question}? Yes or no?"
        tokens = self.tokenizer(text, split_special_tokens=True, return_offsets_mapping=True)
        start, end = homonym_span(story.homonym, story.sentence)
        asked = len(story.context) + 1
        spans = [
            (asked, len(text)),
            (story.sentence_start + start, story.sentence_start + end),
            (asked + len(OPENING), asked + len(OPENING) + len(story.homonym)),
        ]
        parts = [positions_in(tokens["offset_mapping"], span) for span in spans]
        return PooledInput(Tokens.of(tokens["input_ids"]), parts)

    def features(self, rows: Sequence[PooledInput]) -> Tensor:
        """Three pooled parts, the decoder's state, and its logit for "yes" less that for "no"."""
        packed = Packed([row.tokens for row in rows], self.runtime.device)
        states = self.encoder.states(packed)
        pooling = packed.pooling([row.parts for row in rows])
        with self.runtime.fp32():
            answer = self.decoder(states, packed)
            pooled = pooling.means(states.index_select(0, pooling.wanted))
            parts = F.layer_norm(torch.cat([pooled, answer[:, None]], 1), answer.shape[-1:])
            opinion = answer @ self.yes_over_no[:, None]
        return torch.cat([FEATURE_SCALE * parts.flatten(1), opinion], 1)


SYSTEM = Flan
