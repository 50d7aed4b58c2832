"""Our own system: it rates each sense against the competing senses of the same story."""

from collections.abc import Sequence
from typing import Any, ClassVar

from torch import Tensor, nn

from ..core.homonyms import homonym_span
from ..core.stories import Labelled, Story
from ..nn.contests import Contests, PooledInput, RivalHead
from ..nn.loop import Task
from ..nn.lora import LoraConfig
from ..nn.states import Tokens
from ..nn.tokens import Span, encode_within, positions_in
from .adapted import AdaptedConfig, AdaptedSystem, FirstPhase, with_first_phase
from .base import Record

OPENING = 'Here "'
POOLED_PARTS = 4


class RivalConfig(AdaptedConfig):
    """Without `use_rivals`, each sense is rated alone, which is the control."""

    adapters: LoraConfig
    use_rivals: bool


def offsets_within(pair: Any, text: int) -> list[Span]:
    """Each token's characters in text 0 or 1 of a tokenized pair. Other tokens have none."""
    tokens = zip(pair["offset_mapping"], pair.sequence_ids(), strict=True)
    return [span if source == text else (0, 0) for span, source in tokens]


class Rival(AdaptedSystem[RivalConfig]):
    """A LoRA encoder reads a story beside a claim about its sense, and `contests` rates that."""

    Config = RivalConfig
    steps: ClassVar = with_first_phase(RivalConfig)

    def build(self) -> nn.Module:
        """The encoder, and the head of the contests."""
        encoder = self.build_encoder(self.config.adapters)
        head = RivalHead(POOLED_PARTS * encoder.width, self.config.head_dropout)
        self.contests = Contests(self.encode, self.features, head, self.config.use_rivals)
        return nn.ModuleDict({"encoder": encoder, "head": head})

    def encode(self, story: Story) -> PooledInput:
        """[CLS] story [SEP] claim [SEP], shortened to fit, with the positions of four parts.

        They are [CLS], the claim, the homonym in the target sentence, and the homonym in the claim.
        """
        limit = self.encoder.max_length
        return encode_within(story, limit, self._encode_whole, lambda row: len(row.tokens))

    def _encode_whole(self, story: Story) -> PooledInput:
        claim = f'{OPENING}{story.homonym}" means {story.judged_meaning}'
        claim += f", as in: {story.example_sentence}" if story.example_sentence else "."
        pair = self.encoder.tokenizer(
            story.context,
            claim,
            split_special_tokens=True,
            return_token_type_ids=True,
            return_offsets_mapping=True,
        )
        in_story, in_claim = offsets_within(pair, 0), offsets_within(pair, 1)
        start, end = homonym_span(story.homonym, story.sentence)
        parts = [
            [0],
            positions_in(in_claim, (0, len(claim))),
            positions_in(in_story, (story.sentence_start + start, story.sentence_start + end)),
            positions_in(in_claim, (len(OPENING), len(OPENING) + len(story.homonym))),
        ]
        return PooledInput(Tokens(tuple(pair["input_ids"]), tuple(pair["token_type_ids"])), parts)

    def tokens(self, story: Story) -> Tokens:
        """The encoder's input for one row."""
        return self.encode(story).tokens

    def features(self, rows: Sequence[PooledInput]) -> Tensor:
        """The mean state of each part, side by side: (rows, 4 · width)."""
        tokens, parts = [row.tokens for row in rows], [row.parts for row in rows]
        return self.encoder.pooled(tokens, parts).flatten(1)

    def learn(self, train: Labelled, dev: Labelled, first_phase: FirstPhase | None) -> Record:
        """Train one phase, on batches of whole contests, and return its curves."""
        task = Task(self.network, self.optimizer(first_phase), self.contests.objective)
        train_contests, dev_contests = self.contests.examples(train, dev)
        return self.run_training(task, self.training(first_phase), train_contests, dev_contests)

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """One rating per row, each against the other senses that these rows give its story."""
        self.network.eval()
        return self.contests.predict(stories)

    def provenance(self) -> Record:
        """Also says whether a row's rating depends on other rows."""
        return super().provenance() | {"reads_other_rows": self.config.use_rivals}


SYSTEM = Rival
