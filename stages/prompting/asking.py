"""Getting a rating for each question, and paying for none twice."""

import sys
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ..core.errors import UserError
from ..core.files import digest
from ..core.progress import chunks, progress_bar
from .answers import NoRating, Reply, expected_rating, stated_rating
from .cache import ReplyCache

# The waits between tries, which are longer in all than a limit by the minute.
RATE_LIMIT_SECONDS = (2, 4, 8, 16, 32, 32)
FAULT_SECONDS = 1
QUOTED = 200  # characters of a reply, in an error


class Fault(Exception):
    """A request failed, and another would too."""


class PassingFault(Fault):
    """A request failed, and another may not."""


class RateLimited(Fault):
    """A request came too soon."""


class Backend(Protocol):
    """A language model that can be asked: a local checkpoint, or an endpoint."""

    name: str  # for messages
    model: object  # what `ambistory reask` forgets the replies of
    identity: object  # all but the question that decides a reply
    batch: int  # the most questions in one call of `ask`
    concurrency: int  # the most calls at once
    attempts: int  # at an answer that holds a rating
    sampled: bool  # whether its answers are drawn at random, in place of giving probabilities

    def order(self, question: str) -> tuple[int, str]:
        """What questions are sorted by, so that those which suit one batch are together."""

    def ask(self, questions: Sequence[str]) -> list[Reply]:
        """One reply to each question, in order. Raises a `Fault` if the request fails."""


@dataclass(frozen=True)
class Question:
    """A prompt that is filled in for one row. Equal questions are asked only once."""

    text: str
    scale: str  # a key of `answers.SCALES`
    sample: int  # which draw it is, from a model that is sampled
    row: str = field(compare=False)  # how an error names it


def pause(seconds: float, stopped: threading.Event) -> None:
    """Wait so many seconds, or until another request has failed for good."""
    stopped.wait(seconds)


def _excerpt(reply: Reply) -> str:
    """The end of a reply at which its answer should be."""
    return reply.text[-QUOTED:] if reply.reasoned else reply.text[:QUOTED]


@dataclass(frozen=True)
class Asker:
    """Puts questions to a back end, with retries, and keeps the replies in `cache_file`."""

    name: str  # of the system that asks
    backend: Backend
    cache_file: Path

    def rating(self, question: Question, reply: Reply) -> float:
        """The rating from 1 to 5 in a reply. Raises `NoRating` if it holds none."""
        if self.backend.sampled:
            return stated_rating(reply, question.scale)
        return expected_rating(reply, question.scale)

    def replies(self, questions: Sequence[Question]) -> dict[Question, Reply]:
        """A reply that holds a rating for each distinct question, from the cache if it is there.

        Raises a UserError if one cannot be had. The replies so far stay in the cache.
        """
        with closing(ReplyCache(self.cache_file, self.backend.model)) as cache:
            distinct = list(dict.fromkeys(questions))
            found = self._cached(distinct, cache)
            if missing := [question for question in distinct if question not in found]:
                print(
                    f"{self.name}: sending {len(missing)} requests to {self.backend.name};"
                    f" {len(found)} more are cached",
                    file=sys.stderr,
                )
                new = self._send(missing, cache, replying_models(found.values()))
                print(f"{self.name}: they used {tokens_used(new)}", file=sys.stderr)
                found |= new
        return found

    def require_one_model(self, models: Iterable[str]) -> None:
        """Refuse to mix replies if these names, as an endpoint gave them, are not all one."""
        names = sorted(set(models))
        if len(names) > 1:
            raise UserError(
                f"{self.name}: the replies from {self.backend.name} are from more than one model"
                f" ({', '.join(f'{name!r:.80}' for name in names)}). To ask the present one for"
                f" all of them, run `ambistory reask {self.name}` in its workspace."
            )

    def _key(self, question: Question) -> str:
        return digest([self.backend.identity, question.text, question.sample])

    def _cached(self, questions: Sequence[Question], cache: ReplyCache) -> dict[Question, Reply]:
        """The replies in the cache, less any that an older rule for reading them let in."""
        found = {}
        for question in questions:
            if reply := cache.get(self._key(question)):
                with suppress(NoRating):
                    self.rating(question, reply)
                    found[question] = reply
        return found

    def _answer(
        self, batch: Sequence[Question], cache: ReplyCache, stopped: threading.Event
    ) -> dict[Question, Reply]:
        """Ask until each has a rating, or until the attempts run out."""
        found: dict[Question, Reply] = {}
        waits = list(RATE_LIMIT_SECONDS)
        attempts = 0
        pending = list(batch)
        while pending and not stopped.is_set():
            attempts += 1
            try:
                replies = self.backend.ask([question.text for question in pending])
            except Fault as fault:
                if isinstance(fault, RateLimited) and waits:
                    attempts -= 1  # waiting one's turn is no failed attempt
                    pause(waits.pop(0), stopped)
                elif isinstance(fault, PassingFault) and attempts < self.backend.attempts:
                    pause(FAULT_SECONDS * attempts, stopped)
                else:
                    raise UserError(f"{self.name}: for {pending[0].row}, {fault}") from None
                continue
            for question, reply in zip(pending, replies, strict=True):
                try:
                    self.rating(question, reply)
                except NoRating as cause:
                    if attempts >= self.backend.attempts:
                        raise UserError(
                            f"{self.name}: no rating ({question.scale}) for {question.row}, asked"
                            f" {attempts} time(s). The reply was {_excerpt(reply)!r}: {cause}"
                        ) from None
                else:
                    cache.put(self._key(question), reply)
                    found[question] = reply
            pending = [question for question in pending if question not in found]
        return found

    def _send(
        self, questions: list[Question], cache: ReplyCache, models: set[str]
    ) -> dict[Question, Reply]:
        """`models` gave the cached replies. It stops at once if another one replies."""
        backend, stopped = self.backend, threading.Event()
        found: dict[Question, Reply] = {}

        def answer_or_stop(batch: Sequence[Question]) -> dict[Question, Reply]:
            try:
                replies = self._answer(batch, cache, stopped)
                models.update(replying_models(replies.values()))
                self.require_one_model(models.copy())
            except BaseException:
                stopped.set()
                raise
            return replies

        ordered = sorted(questions, key=lambda q: (backend.order(q.text), q.sample))
        batches = chunks(ordered, backend.batch)
        with (
            progress_bar(self.name, len(ordered), "request") as bar,
            ThreadPoolExecutor(backend.concurrency) as pool,
        ):
            try:
                for done in as_completed([pool.submit(answer_or_stop, b) for b in batches]):
                    found |= done.result()
                    bar.update(len(done.result()))
            finally:
                stopped.set()  # what is under way is still awaited, and cached
        return found


def replying_models(replies: Iterable[Reply]) -> set[str]:
    """The names of the models that gave these replies, where an endpoint named them."""
    return {reply.model for reply in replies if reply.model}


def tokens_used(replies: dict[Question, Reply]) -> dict[str, int]:
    """The prompt and answer tokens of these replies, each summed."""
    return {
        "prompt_tokens": sum(reply.prompt_tokens for reply in replies.values()),
        "answer_tokens": sum(reply.answer_tokens for reply in replies.values()),
    }
