"""A language model that is asked for each rating, on this machine or at an endpoint."""

import json
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Annotated, Self

import torch
from pydantic import Field, model_validator

from ..core.errors import UserError
from ..core.files import write_json
from ..core.manifest import EXAMPLES
from ..core.params import NonNegative, RunConfig
from ..core.stories import Labelled, Story, contests, spelt_alike
from ..nn.checkpoints import EncoderConfig, pin
from ..nn.contests import in_order, rival_means
from ..nn.tokens import encode_within
from ..prompting.answers import LONGEST_REPLY, Reply
from ..prompting.asking import Asker, Question, replying_models, tokens_used
from ..prompting.cache import ReplyCache, cache_file
from ..prompting.chat import Conversation
from ..prompting.endpoint import Endpoint, EndpointConfig
from ..prompting.examples import Example, Examples, ExamplesConfig, candidates, read_pool
from ..prompting.local import Local
from ..prompting.prompts import Prompt
from .base import Record, System

PROMPTS, REPLIED = "prompts.json", "replied.json"
LEAST_DOUBT = 0.001


class PromptedConfig(RunConfig):
    """The prompts' files, a local `encoder` or an `endpoint`, and the weight for `contrasted`.

    `examples` fills in the field of that name. The last three are those of a `Conversation`.
    """

    prompts: Annotated[list[str], Field(min_length=1)]
    encoder: EncoderConfig | None = None
    endpoint: EndpointConfig | None = None
    contrast: NonNegative = 0.0
    examples: ExamplesConfig | None = None
    system_message: str = ""
    thinking: bool | None = None
    reasoning_tokens: Annotated[int, Field(ge=LONGEST_REPLY)] | None = None

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if not (self.encoder or self.endpoint):
            raise ValueError("give an `encoder.checkpoint`, or an `endpoint`")
        if self.endpoint:  # so that a variant of a local system needs only this setting
            self.encoder = None
        if self.thinking and not self.reasoning_tokens:
            raise ValueError("a model that thinks needs `reasoning_tokens`, such as 1024")
        return self


def contrasted(ratings: list[float], stories: Sequence[Story], weight: float) -> list[float]:
    """The ratings, each pushed away from those of its story's other senses.

    A rating is read as log-odds, and `weight` times the mean of theirs is taken off it.
    """
    groups = contests(stories)
    shares = torch.tensor(
        [[(ratings[i] - 1) / 4] for group in groups for i in group], dtype=torch.float64
    )
    odds = shares.logit(LEAST_DOUBT)
    senses = [[stories[i].judged_meaning for i in group] for group in groups]
    theirs, _ = rival_means(odds, senses)
    pushed = 1 + 4 * (odds - weight * theirs).sigmoid()
    return in_order(pushed[:, 0].tolist(), groups)


class Prompted(System[PromptedConfig]):
    """Rates a row by the mean of a model's answers to its prompts. It learns nothing."""

    Config = PromptedConfig
    probed = False  # an endpoint would be paid for it, and the cache would answer for a checkpoint
    prompts: Sequence[Prompt] = ()
    examples: Examples | None = None
    replied_on_dev: Sequence[str] = ()  # the model, if an endpoint names it

    @cached_property
    def backend(self) -> Endpoint | Local:
        """What answers the questions. A local model is loaded when this is first read."""
        config = self.config
        conversation = Conversation(config.system_message, config.thinking, config.reasoning_tokens)
        if config.endpoint:
            return Endpoint(config.endpoint, self.artifacts.own_settings, conversation)
        assert config.encoder
        config.encoder.checkpoint = pin(config.encoder.checkpoint)
        return Local(
            config.encoder, config.device, config.precision, self.artifacts.checkpoint, conversation
        )

    def questions(self, stories: Sequence[Story]) -> list[list[Question]]:
        """For each row, every prompt as many times as it is sampled."""
        endpoint = self.config.endpoint
        samples = endpoint.samples if endpoint and endpoint.samples else 1
        asked: list[list[Question]] = [[] for _ in stories]
        examples = self.examples.of(stories) if self.examples else [[] for _ in stories]
        for group in contests(stories):
            senses = list(dict.fromkeys(stories[i].judged_meaning for i in group))
            for i, prompt in product(group, self.prompts):
                story = stories[i]
                text = self._filled(prompt, story, senses, examples[i])
                row = f"row {i} ({story.homonym!r} in {story.sentence[:60]!r}) with {prompt.name}"
                asked[i] += [Question(text, prompt.scale, sample, row) for sample in range(samples)]
        return asked

    def _filled(
        self, prompt: Prompt, story: Story, senses: Sequence[str], examples: Sequence[Example]
    ) -> str:
        """One row's question, given all the senses of its story. It must fit a local model."""
        others = []
        if "other_senses" in prompt.fields:
            others = [sense for sense in senses if sense != story.judged_meaning]
        shown = "\n\n".join(example.shown(prompt.scale) for example in examples)
        fill = partial(prompt.question, other_senses=others, examples=shown)
        if not isinstance(backend := self.backend, Local):
            return fill(story)
        # Shortening the story to make room for other stories would be the wrong way round.
        length = backend.length(fill(story))
        if length > backend.limit >= backend.length(fill(story, examples="")):
            raise UserError(
                f"{self.name}: with its examples, {prompt.name} takes {length} tokens, and"
                f" {backend.limit} fit: raise `encoder.max_length`, or lower `examples.count`"
            )
        return encode_within(story, backend.limit, fill, backend.length)

    def rate(self, stories: Sequence[Story]) -> tuple[list[float], dict[Question, Reply]]:
        """Each row's rating, and the replies behind them. Cached replies are not asked again."""
        stories = spelt_alike(stories)
        asker = Asker(self.name, self.backend, cache_file())
        asked = self.questions(stories)
        replies = asker.replies([question for row in asked for question in row])
        asker.require_one_model([*replying_models(replies.values()), *self.replied_on_dev])
        ratings = [fmean(asker.rating(q, replies[q]) for q in row) for row in asked]
        if self.config.contrast:
            ratings = contrasted(ratings, stories, self.config.contrast)
        return ratings, replies

    def _require_examples_to_match(self) -> None:
        """The setting needs the field. The field needs the setting, unless it is in brackets."""
        if self.config.examples and not any("examples" in p.fields for p in self.prompts):
            raise UserError(f"{self.name} has `examples`, but no prompt of its has {{examples}}")
        for prompt in self.prompts:
            if "examples" in prompt.required and not self.config.examples:
                raise UserError(f"{prompt.name} has {{examples}}: set {self.name}'s `examples`")

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """Nothing is learned. Dev is asked now, so that the record has what that took."""
        self.prompts = [Prompt.read(name) for name in self.config.prompts]
        self._require_examples_to_match()
        if settings := self.config.examples:
            if settings.nearest_by:
                settings.nearest_by = pin(settings.nearest_by)
            self.examples = Examples(settings, candidates(train, dev.stories, self.config.seed))
        _, replies = self.rate(dev.stories)
        self.replied_on_dev = sorted(replying_models(replies.values()))
        return {"dev_usage": {"requests": len(replies), **tokens_used(replies)}}

    def predict(self, stories: Sequence[Story]) -> list[float]:
        """One rating per row."""
        ratings, _ = self.rate(stories)
        return ratings

    def forget_replies(self) -> None:
        """Delete its model's cached replies, so that every question is asked again."""
        with closing(ReplyCache(cache_file(), self.backend.model)) as cache:
            cache.forget()

    def save(self, folder: Path) -> None:
        """Write the prompts' texts, any pool of examples, and the model that an endpoint named."""
        write_json(folder / PROMPTS, {prompt.name: prompt.text for prompt in self.prompts})
        if self.examples:
            self.examples.save(folder / EXAMPLES)
        if self.replied_on_dev:
            write_json(folder / REPLIED, self.replied_on_dev)

    def load(self, folder: Path) -> None:
        """Read what `save` wrote, so that the prompts' own files are not needed."""
        try:
            texts = json.loads((folder / PROMPTS).read_bytes())
            self.prompts = [Prompt(name, texts[name]) for name in self.config.prompts]
            if self.config.examples:
                self.examples = Examples(self.config.examples, read_pool(folder / EXAMPLES))
            if (folder / REPLIED).is_file():
                self.replied_on_dev = list(map(str, json.loads((folder / REPLIED).read_bytes())))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{folder} is damaged: {error!r}") from None

    def provenance(self) -> Record:
        """Which model answered, how its ratings were read, and whether rows affect each other."""
        backend = self.backend
        shows_other_senses = any("other_senses" in prompt.fields for prompt in self.prompts)
        provenance: Record = {
            "rated_by": "sampling" if backend.sampled else "probabilities",
            "reads_other_rows": shows_other_senses or bool(self.config.contrast),
        }
        if isinstance(backend, Endpoint):
            provenance["replied_model"] = next(iter(self.replied_on_dev), None)
            return provenance | {"endpoint": backend.name, "model": backend.config.model}
        local = {"checkpoint": backend.name, "seed": self.config.seed}
        return provenance | local | backend.runtime.describe()


SYSTEM = Prompted
