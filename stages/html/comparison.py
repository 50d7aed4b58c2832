"""The words of "What changed", for its page and its Markdown alike."""

from collections.abc import Sequence
from typing import Any

from ..core.errors import first_few
from ..results.carried import Carried
from ..results.changes import ABSENT, UNTOUCHED, Change
from .render import as_yaml, number

# For one row, and for several.
PHRASES = {
    "better": ("got better", "got better"),
    "worse": ("got worse", "got worse"),
    "within noise": ("moved within noise", "moved within noise"),
    "unchanged": ("is unchanged", "are unchanged"),
    "new": ("is new", "are new"),
    "removed": ("was removed", "were removed"),
    "no verdict": ("has no verdict", "have no verdict"),
}


def _named(change: Change) -> str:
    if change.difference.low is None:
        return change.name
    return f"{change.name} ({number(change.difference.value, True)} {change.scope})"


def sentence_of(changes: Sequence[Change], has_base: bool, carried: Sequence[Carried]) -> str:
    sentence = _about_scores(changes, has_base)
    count = sum(len(group.names) for group in carried)
    if count:
        sentence += f" {count} {'result was' if count == 1 else 'results were'} carried over"
        accepted = sum(len(group.names) for group in carried if group.accepted)
        sentence += f", {accepted} without a rehearsal that agreed." if accepted else "."
    return sentence


def _about_scores(changes: Sequence[Change], has_base: bool) -> str:
    if not has_base:
        return "There are no base results to compare with."
    clauses = []
    for verdict, phrases in PHRASES.items():
        if names := [_named(change) for change in changes if change.verdict.startswith(verdict)]:
            clauses.append(f"{first_few(names, most=3)} {phrases[len(names) > 1]}")
    if all(change.verdict == UNTOUCHED for change in changes):
        return "No system was rerun."
    return f"On dev, {'; '.join(clauses)}."


def parameter_diff(parameters: Sequence[tuple[str, Any, Any]]) -> str:
    return "\n".join(
        f"{sign} {key}: {as_yaml(value)}"
        for key, *values in parameters
        for sign, value in zip("-+", values, strict=True)
        if value != ABSENT
    )
