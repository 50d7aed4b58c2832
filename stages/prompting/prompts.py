"""Prompt files: text with `{fields}`, and `[parts]` that go if a field in them is empty."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import UserError, first_few
from ..core.stories import Story
from ..inputs.container import decode
from .answers import SCALES

MAX_BYTES = 2**16
FIELDS = (
    "story",
    "precontext",
    "sentence",
    "ending",
    "homonym",
    "sense",
    "example",
    "other_senses",
    "examples",
)
HEADER = re.compile(r"\s*\{#\s*answers\s*:(.*?)#\}")
FIELD = re.compile(r"\{\s*(\w+)\s*\}")
PART_OR_FIELD = re.compile(rf"\[([^\[\]]*)\]|{FIELD.pattern}")
# Other tools' placeholders: {row.ending}, {row['ending']}, {}, {% if %}, %(story)s and $story.
# JSON, with or without quotes around its keys, is not one.
PLACEHOLDER = re.compile(
    r"\{(?!\s*\w+\s*:\s)\s*(?:[^\W\d][^{}\n]*|%[^{}]*)?\}"
    rf"|%\(\w+\)s|\$(?:{'|'.join(FIELDS)})\b"
)


class Prompt:
    """A prompt's text, checked so that every placeholder in it will be filled in.

    `name` is for messages. `scale` is what it asks for: "1-5", unless it opens with a header such
    as `{# answers: yes/no #}`. `fields` are those that it uses, and `required` are those
    outside brackets.
    """

    def __init__(self, name: str, text: str) -> None:
        header = HEADER.match(text)
        self.name = name
        self.text = text
        self.scale = header[1].strip().lower() if header else "1-5"
        self.body = (text[header.end() :] if header else text).strip()
        if self.scale not in SCALES:
            raise UserError(f"{name}: `answers` must be {' or '.join(SCALES)}, not {self.scale!r}")
        self.fields = set(FIELD.findall(self.body))
        self.required = {field for _, field in PART_OR_FIELD.findall(self.body) if field}
        unknown = [f"{{{field}}}" for field in sorted(self.fields - set(FIELDS))]
        of_other_tools = PLACEHOLDER.findall(FIELD.sub("…", self.body))
        if unfilled := unknown + of_other_tools:
            raise UserError(
                f"{name}: {first_few(unfilled)} would not be filled in. The fields are"
                f" {', '.join(f'{{{field}}}' for field in FIELDS)}"
            )
        if "sense" not in self.fields or not self.fields & {"story", "sentence"}:
            raise UserError(f"{name}: a prompt needs {{sense}}, and {{story}} or {{sentence}}")

    @classmethod
    def read(cls, name: str) -> "Prompt":
        """The prompt in the file at this path, whatever its encoding and line ends."""
        path = Path(name)
        if not path.is_file():
            raise UserError(f"{name}: no such prompt file")
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{name}: a prompt may have at most {MAX_BYTES} bytes")
        text, _ = decode(name, path.read_bytes())
        return cls(name, "\n".join(text.splitlines()).strip())

    def question(self, story: Story, other_senses: Sequence[str], examples: str = "") -> str:
        """The prompt, filled in with a story, the senses that compete with its own, and examples.

        It takes one pass over the prompt, so that a story's own braces and brackets stay text.
        """
        values = vars(story) | {
            "examples": examples,
            "story": story.context,
            "sense": story.judged_meaning,
            "example": story.example_sentence,
            "other_senses": " or ".join(f'"{sense}"' for sense in other_senses),
        }

        def filled(match: re.Match[str]) -> str:
            part, field = match.groups()
            if field:
                return str(values[field])
            used = FIELD.findall(part)
            if not used:  # brackets of the prompt's own
                return match[0]
            if not all(values[name] for name in used):
                return ""
            return FIELD.sub(lambda inner: values[inner[1]], part)

        return PART_OR_FIELD.sub(filled, self.body)
