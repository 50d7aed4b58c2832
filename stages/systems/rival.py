"""Our own system: it rates each sense against the competing senses of the same story."""

from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor, nn

from ..core.homonyms import homonym_span
from ..core.stories import Labelled, Story
from ..nn.contests import Contests, PooledInput, RivalHead
from ..nn.loop import Task
from ..nn.lora import LoraConfig
from ..nn.states import Tokens
from ..nn.tokens import encode_within, positions_in
from .adapted import AdaptedConfig, AdaptedSystem, FirstPhase, with_first_phase
from .base import Record

OPENING = 'Here "'
POOLED_PARTS = 4


class RivalConfig(AdaptedConfig):
    adapters: LoraConfig
    use_rivals: bool


class Rival(AdaptedSystem[RivalConfig]):
    Config = RivalConfig
    steps: ClassVar = with_first_phase(RivalConfig)

    def build(self) -> nn.Module:
        parts = self.build_readers()
        head = RivalHead(POOLED_PARTS * self.encoder.width, self.config.head_dropout)
        self.contests = Contests(self.row, self.features, head, self.config.use_rivals)
        return nn.ModuleDict({**parts, "head": head})

    def build_readers(self) -> dict[str, nn.Module]:
        return {"encoder": self.build_encoder(self.config.adapters)}

    def encode(self, story: Story) -> PooledInput:
        """[CLS] story [SEP] claim [SEP]"""
        claim = f'{OPENING}{story.homonym}" means {story.judged_meaning}'
        claim += f", as in: {story.example_sentence}" if story.example_sentence else "."
        pair = self.tokenizer(
            story.context,
            claim,
            split_special_tokens=True,
            return_token_type_ids=True,
            return_offsets_mapping=True,
        )
        tokens = list(zip(pair["offset_mapping"], pair.sequence_ids(), strict=True))
        in_story, in_claim = (
            [at if of == side else (0, 0) for at, of in tokens] for side in (0, 1)
        )
        start, end = homonym_span(story.homonym, story.sentence)
        parts = [
            [0],
            positions_in(in_claim, (0, len(claim))),
            positions_in(in_story, (story.sentence_start + start, story.sentence_start + end)),
            positions_in(in_claim, (len(OPENING), len(OPENING) + len(story.homonym))),
        ]
        return PooledInput(Tokens(tuple(pair["input_ids"]), tuple(pair["token_type_ids"])), parts)

    def features(self, rows: Sequence[PooledInput]) -> Tensor:
        return self.encoder.pooled([r.tokens for r in rows], [r.parts for r in rows]).flatten(1)

    def row(self, story: Story) -> PooledInput:
        return encode_within(story, self.limit, self.encode, lambda row: len(row.tokens))

    def tokens(self, story: Story) -> Tokens:
        return self.row(story).tokens

    def learn(self, train: Labelled, dev: Labelled, first_phase: FirstPhase | None) -> Record:
        training = self.training(first_phase)
        task = Task(self.network, self.optimizer(first_phase), self.contests.objective)
        return self.run_training(task, training, *self.contests.examples(train, dev))

    def predict(self, stories: Sequence[Story]) -> list[float]:
        self.network.eval()
        return self.contests.predict(stories)

    def provenance(self) -> Record:
        return {**super().provenance(), "reads_other_rows": self.config.use_rivals}


SYSTEM = Rival
