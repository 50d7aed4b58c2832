"""Contests between senses, put to Flan-T5 as a question that its own decoder answers."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..core.errors import UserError
from ..core.homonyms import homonym_span
from ..core.stories import Labelled, Story
from ..nn.checkpoints import load_model
from ..nn.contests import PooledInput
from ..nn.fast.decoder import FirstStep
from ..nn.loop import Task
from ..nn.lora import adapt
from ..nn.packed import Packed
from ..nn.states import Tokens
from ..nn.tokens import positions_in
from .adapted import FirstPhase, with_first_phase
from .base import Record
from .questioned import QuestionedConfig, QuestionedSystem, head_input

OPENING = 'Does "'
FEATURE_VECTORS = 4  # three pooled parts, and the decoder's state
CROSS_ATTENTION = ("layer.1.EncDecAttention.q", "layer.1.EncDecAttention.o")


class FlanConfig(QuestionedConfig):
    """`adapters` also go on the decoder's cross-attention."""


class Flan(QuestionedSystem[FlanConfig]):
    """T5 is asked whether a word has a sense, and `contests` rates its states and its answer."""

    Config = FlanConfig
    steps: ClassVar = with_first_phase(FlanConfig)

    def build(self) -> nn.Module:
        """T5's encoder and decoder, each with adapters, and the head of the contests."""
        model = self._load_t5()
        layers = range(len(model.decoder.block))
        paths = [f"block.{layer}.{path}" for layer in layers for path in CROSS_ATTENTION]
        adapt(model.decoder, self.config.adapters, paths)
        encoder = self.build_encoder(self.config.adapters, model.encoder)
        self.decoder = FirstStep(model, self.runtime, self.config.encoder_dropout)

        yes = encoder.tokenizer("yes").input_ids[0]
        no = encoder.tokenizer("no").input_ids[0]
        words = model.lm_head.weight.detach()
        self.yes_over_no = (words[yes].float() - words[no].float()).to(self.runtime.device)

        head = self.build_head(FEATURE_VECTORS)
        return nn.ModuleDict({"encoder": encoder, "decoder": self.decoder, "head": head})

    def _load_t5(self) -> Any:
        settings, kind = self.config.encoder, self.model_config.model_type
        if kind != "t5":
            raise UserError(
                f"{self.name} needs a T5 checkpoint, and {settings.checkpoint} is {kind}"
            )
        return load_model(
            settings.checkpoint,
            self.model_config,
            "T5ForConditionalGeneration",
            self.config.encoder_dropout,
            settings.layers,
        )

    def encode_whole(self, story: Story) -> PooledInput:
        """The story and then the question, with the positions of three parts.

        They are the question, the homonym in the target sentence, and the homonym in the question.
        """
        question = f'{OPENING}{story.homonym}" here mean "{story.judged_meaning}"'
        question += f', as in "{story.example_sentence}"' if story.example_sentence else ""
        text = f"{story.context} {question}? Yes or no?"
        tokens = self.encoder.tokenizer(
            text, split_special_tokens=True, return_offsets_mapping=True
        )
        start, end = homonym_span(story.homonym, story.sentence)
        question_start = len(story.context) + 1
        quoted_start = question_start + len(OPENING)
        spans = [
            (question_start, len(text)),
            (story.sentence_start + start, story.sentence_start + end),
            (quoted_start, quoted_start + len(story.homonym)),
        ]
        parts = [positions_in(tokens["offset_mapping"], span) for span in spans]
        return PooledInput(Tokens.of(tokens["input_ids"]), parts)

    def features(self, rows: Sequence[PooledInput]) -> Tensor:
        """Three pooled parts, the decoder's state, and its logit for "yes" less that for "no".

        rows -> (rows, 4 · width + 1)
        """
        packed = Packed([row.tokens for row in rows], self.runtime.device)
        states = self.encoder.states(packed)
        pooling = packed.pooling([row.parts for row in rows])
        with self.runtime.fp32():
            answer = self.decoder(states, packed)
            pooled = pooling.means(states.index_select(0, pooling.wanted))
            vectors = torch.cat([pooled, answer[:, None]], 1)
            return head_input(vectors, answer @ self.yes_over_no[:, None])

    def learn(self, train: Labelled, dev: Labelled, first_phase: FirstPhase | None) -> Record:
        """Train one phase, on batches of whole contests, and return its curves."""
        task = Task(self.network, self.optimizer(first_phase), self.contests.objective)
        train_contests, dev_contests = self.contests.examples(train, dev)
        return self.run_training(task, self.training(first_phase), train_contests, dev_contests)


SYSTEM = Flan
