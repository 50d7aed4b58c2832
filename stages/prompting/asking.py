"""Getting a rating for each question, and paying for none twice."""

import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ..core.errors import UserError
from ..core.files import digest
from ..core.progress import chunks, progress_bar
from .answers import Reply, expected_rating, stated_rating
from .cache import ReplyCache


class Backend(Protocol):
    name: str
    identity: object  # all but the question that decides a reply
    batch: int
    concurrency: int
    attempts: int  # at an answer that holds a rating
    sampled: bool

    def length(self, question: str) -> int: ...

    def ask(self, questions: Sequence[str]) -> list[Reply]: ...


@dataclass(frozen=True)
class Question:
    text: str
    scale: str
    sample: int
    row: str = field(compare=False)  # how an error names it


@dataclass(frozen=True)
class Asker:
    name: str
    backend: Backend
    cache_file: Path

    def key(self, question: Question) -> str:
        return digest([self.backend.identity, question.text, question.sample])

    def rating(self, question: Question, reply: Reply) -> float | None:
        return (stated_rating if self.backend.sampled else expected_rating)(reply, question.scale)

    def replies(self, questions: Sequence[Question]) -> dict[Question, Reply]:
        """One that holds a rating, for each distinct question."""
        with closing(ReplyCache(self.cache_file)) as cache:
            kept = {question: cache.get(self.key(question)) for question in questions}
            found = {q: reply for q, reply in kept.items() if reply and self.rating(q, reply)}
            if missing := [question for question in kept if question not in found]:
                print(
                    f"{self.name}: sending {len(missing)} requests to {self.backend.name};"
                    f" {len(found)} more are cached",
                    file=sys.stderr,
                )
                new = self._send(missing, cache)
                print(f"{self.name}: they used {tokens_used(new)}", file=sys.stderr)
                found |= new
        return found

    def _send(self, questions: list[Question], cache: ReplyCache) -> dict[Question, Reply]:
        backend, found, stopped = self.backend, {}, threading.Event()

        def answer(batch: Sequence[Question]) -> None:
            for attempt in range(1, backend.attempts + 1):
                if stopped.is_set() or not batch:
                    return
                replies = dict(zip(batch, backend.ask([q.text for q in batch]), strict=True))
                for question, reply in replies.items():
                    if self.rating(question, reply):
                        cache.put(self.key(question), reply)
                        found[question] = reply
                batch = [question for question in batch if question not in found]
                if batch and attempt == backend.attempts:
                    raise UserError(
                        f"{self.name}: no rating ({batch[0].scale}) for {batch[0].row}, asked"
                        f" {attempt} time(s). It answered {replies[batch[0]]['text'][:200]!r}"
                    )

        def answer_or_stop(batch: Sequence[Question]) -> int:
            try:
                answer(batch)
            except BaseException:
                stopped.set()
                raise
            return len(batch)

        ordered = sorted(questions, key=lambda q: (backend.length(q.text), q.text, q.sample))
        batches = chunks(ordered, backend.batch)
        with (
            progress_bar(self.name, len(ordered), "request") as bar,
            ThreadPoolExecutor(backend.concurrency) as pool,
        ):
            try:
                for done in as_completed([pool.submit(answer_or_stop, b) for b in batches]):
                    bar.update(done.result())
            finally:
                stopped.set()  # what is under way is still awaited, and cached
        return found


def tokens_used(replies: dict[Question, Reply]) -> dict[str, int]:
    return {
        "prompt_tokens": sum(reply["prompt_tokens"] for reply in replies.values()),
        "answer_tokens": sum(reply["answer_tokens"] for reply in replies.values()),
    }
