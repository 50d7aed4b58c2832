"""A language model that is asked for each rating, on this machine or at an endpoint."""

import json
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean
from typing import Annotated, Self

import torch
from pydantic import Field, model_validator

from ..core.errors import UserError
from ..core.files import write_json
from ..core.params import NonNegative, RunConfig
from ..core.stories import Labelled, Story, contests, spelt_alike
from ..nn.checkpoints import EncoderConfig, pin
from ..nn.contests import in_order, rival_means
from ..nn.tokens import encode_within
from ..prompting.answers import Reply
from ..prompting.asking import Asker, Question, replying_models, tokens_used
from ..prompting.cache import ReplyCache, cache_file
from ..prompting.endpoint import Endpoint, EndpointConfig
from ..prompting.local import Local
from ..prompting.prompts import Prompt
from .base import Record, System

PROMPTS, REPLIED = "prompts.json", "replied.json"
LEAST_DOUBT = 0.001


class PromptedConfig(RunConfig):
    prompts: Annotated[list[str], Field(min_length=1)]
    encoder: EncoderConfig | None = None
    endpoint: EndpointConfig | None = None
    contrast: NonNegative = 0.0

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if not (self.encoder or self.endpoint):
            raise ValueError("give an `encoder.checkpoint`, or an `endpoint`")
        if self.endpoint:  # so that a variant of a local system needs only this setting
            self.encoder = None
        return self


def contrasted(ratings: list[float], stories: Sequence[Story], weight: float) -> list[float]:
    """Each rating's log-odds, less `weight` times the mean of its story's other senses'."""
    groups = contests(stories)
    shares = torch.tensor(
        [[(ratings[i] - 1) / 4] for group in groups for i in group], dtype=torch.float64
    )
    odds = shares.logit(LEAST_DOUBT)
    theirs, _ = rival_means(odds, [[stories[i].judged_meaning for i in group] for group in groups])
    return in_order((1 + 4 * (odds - weight * theirs).sigmoid())[:, 0].tolist(), groups)


class Prompted(System[PromptedConfig]):
    Config = PromptedConfig
    probed = False  # an endpoint would be paid for it, and the cache would answer for a checkpoint
    prompts: Sequence[Prompt] = ()
    replied_on_dev: Sequence[str] = ()  # the model, if an endpoint names it

    @cached_property
    def backend(self) -> Endpoint | Local:
        config = self.config
        if config.endpoint:
            return Endpoint(config.endpoint, self.artifacts.own_settings)
        assert config.encoder
        config.encoder.checkpoint = pin(config.encoder.checkpoint)
        return Local(config.encoder, config.device, config.precision, self.artifacts.checkpoint)

    def questions(self, stories: Sequence[Story]) -> list[list[Question]]:
        """For each row, every prompt as many times as it is sampled."""
        backend, asked = self.backend, [list[Question]() for _ in stories]
        samples = range((self.config.endpoint and self.config.endpoint.samples) or 1)
        for group in contests(stories):
            senses = dict.fromkeys(stories[i].judged_meaning for i in group)
            for i, prompt in ((i, prompt) for i in group for prompt in self.prompts):
                story, shown = stories[i], senses if "other_senses" in prompt.fields else ()
                others = [sense for sense in shown if sense != story.judged_meaning]
                fill = partial(prompt.question, other_senses=others)
                if isinstance(backend, Local):
                    text = encode_within(story, backend.limit, fill, backend.length)
                else:
                    text = fill(story)
                row = f"row {i} ({story.homonym!r} in {story.sentence[:60]!r}) with {prompt.name}"
                asked[i] += [Question(text, prompt.scale, sample, row) for sample in samples]
        return asked

    def rate(self, stories: Sequence[Story]) -> tuple[list[float], dict[Question, Reply]]:
        stories = spelt_alike(stories)
        asker, asked = Asker(self.name, self.backend, cache_file()), self.questions(stories)
        replies = asker.replies([question for row in asked for question in row])
        asker.require_one_model([*replying_models(replies.values()), *self.replied_on_dev])
        ratings = [fmean(asker.rating(q, replies[q]) for q in row) for row in asked]
        if self.config.contrast:
            ratings = contrasted(ratings, stories, self.config.contrast)
        return ratings, replies

    def fit(self, train: Labelled, dev: Labelled) -> Record:
        """Nothing is learned. Dev is asked now, so that the record has what that took."""
        self.prompts = [Prompt.read(name) for name in self.config.prompts]
        _, replies = self.rate(dev.stories)
        self.replied_on_dev = sorted(replying_models(replies.values()))
        return {"dev_usage": {"requests": len(replies), **tokens_used(replies)}}

    def predict(self, stories: Sequence[Story]) -> list[float]:
        return self.rate(stories)[0]

    def forget_replies(self) -> None:
        """So that its model is asked every question again."""
        with closing(ReplyCache(cache_file(), self.backend.model)) as cache:
            cache.forget()

    def save(self, folder: Path) -> None:
        write_json(folder / PROMPTS, {prompt.name: prompt.text for prompt in self.prompts})
        if self.replied_on_dev:
            write_json(folder / REPLIED, self.replied_on_dev)

    def load(self, folder: Path) -> None:
        try:
            texts = json.loads((folder / PROMPTS).read_bytes())
            self.prompts = [Prompt(name, texts[name]) for name in self.config.prompts]
            if (folder / REPLIED).is_file():
                self.replied_on_dev = list(map(str, json.loads((folder / REPLIED).read_bytes())))
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{folder} is damaged: {error!r}") from None

    def provenance(self) -> Record:
        backend, shows = self.backend, any("other_senses" in p.fields for p in self.prompts)
        facts: Record = {
            "rated_by": "sampling" if backend.sampled else "probabilities",
            "reads_other_rows": shows or bool(self.config.contrast),
        }
        if isinstance(backend, Endpoint):
            facts["replied_model"] = next(iter(self.replied_on_dev), None)
            return facts | {"endpoint": backend.name, "model": backend.config.model}
        local = {"checkpoint": backend.name, "seed": self.config.seed}
        return facts | local | backend.runtime.describe()


SYSTEM = Prompted
