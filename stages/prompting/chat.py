"""From a question's text to the tokens that a local checkpoint reads."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from ..core.errors import UserError
from ..nn.checkpoints import load_tokenizer, loading
from .answers import LONGEST_REPLY

# Some chat templates print today's date, which would change a model's ratings from day to day.
FIXED_DAY = datetime(2025, 1, 1)


@dataclass(frozen=True)
class Conversation:
    """What surrounds each question: a system message, and how the model may reply.

    `thinking` turns a chat template's thinking on or off, and None leaves that to the template.
    With `reasoning_tokens`, a reply may be that long, and its answer comes last.
    """

    system_message: str = ""
    thinking: bool | None = None
    reasoning_tokens: int | None = None

    @property
    def reasons(self) -> bool:
        """Whether a reply ends with its answer, and does not open with it."""
        return self.reasoning_tokens is not None

    @property
    def longest_reply(self) -> int:
        """In tokens."""
        return self.reasoning_tokens or LONGEST_REPLY

    def messages(self, question: str) -> list[dict[str, str]]:
        """The turns, as chat templates and endpoints take them."""
        system = [{"role": "system", "content": self.system_message}] if self.system_message else []
        return [*system, {"role": "user", "content": question}]

    @property
    def template_options(self) -> dict[str, bool]:
        """The variables to give a chat template."""
        return {} if self.thinking is None else {"enable_thinking": self.thinking}

    def ids(self, tokenizer: Any, question: str) -> list[int]:
        """A question's tokens up to the reply's start, in the chat template if there is one."""
        if not tokenizer.chat_template:
            text = "\n\n".join(turn["content"] for turn in self.messages(question))
            return list(tokenizer(text, split_special_tokens=True).input_ids)
        for special in map(str, tokenizer.added_tokens_decoder.values()):
            if special.strip():  # a story's text must not end the turn
                question = question.replace(special, f"{special[0]} {special[1:]}")
        try:
            ids = tokenizer.apply_chat_template(
                self.messages(question),
                add_generation_prompt=True,
                return_dict=False,
                strftime_now=FIXED_DAY.strftime,
                **self.template_options,
            )
        except TemplateError as error:
            raise UserError(f"the checkpoint's chat template refuses this: {error}") from None
        return list(ids)


PLAIN = Conversation()


def load_exact_tokenizer(checkpoint: str) -> Any:
    """As tokenizer.json has it: a model's class may drop a step, such as splitting digits."""
    from transformers import PreTrainedTokenizerFast
    from transformers.utils import cached_file

    with loading(checkpoint, "tokenizer.json") as (name, revision), suppress(OSError):
        if cached_file(name, "tokenizer.json", revision=revision):
            return PreTrainedTokenizerFast.from_pretrained(name, revision=revision)
    return load_tokenizer(checkpoint)
