"""The expectations that a corpus file must meet."""

import statistics
from collections.abc import Sequence
from typing import Literal

import pandas as pd

from ..core.errors import UserError, warn
from ..core.homonyms import find_homonym
from .copies import HeldOut
from .corpus import REDACTED, TOLERANCE, Corpus, Instance, mean_and_sd
from .expectations import (
    Expectation,
    Finding,
    Rule,
    between,
    check,
    enforce,
    not_in,
    not_null,
    of_type,
)
from .rows import OPTIONAL_TEXT, REQUIRED_TEXT

# What a file's rows must carry: every rating, a mean at least, or anything consistent.
Labels = Literal["ratings", "average", "optional"]

RANGES = {"average": (1, 5), "stdev": (0, 3)}
LIST_OF_RATINGS = r"^\[[1-5](?:, [1-5])*\]$"
NUMERIC_COLUMNS = ["average_number", "stdev_number", "average_gap", "stdev_gap", "sample_sd_gap"]


def validate(corpus: Corpus, labels: Labels, others: Sequence[Corpus] = ()) -> list[Finding]:
    """Refuse a bad corpus, warn of an odd one, and give the finding of every rule.

    `labels` says what each row must carry. The corpus may share no story with `others`.
    """
    if corpus.unread:
        warn(f"{corpus.name}: these columns were not read: {', '.join(corpus.unread)}")
    if labels != "optional" and not corpus.labelled:
        cause = "it has no labels"
        if corpus.redacted:
            cause = f'its labels are redacted, as "{REDACTED}"'
        raise UserError(f"{corpus.name}: {cause}, so it can be rated but not trained or scored on")
    rules = _field_rules(labels) + _label_rules() + _story_rules(others)
    findings = check(_frame(corpus, HeldOut(others)), rules)
    enforce(corpus.name, findings)
    for finding in findings:
        if finding.status == "warning":
            warn(finding.message(corpus.name))
    return findings


def _frame(corpus: Corpus, held_out: HeldOut) -> pd.DataFrame:
    """The corpus's fields, and beside them what the rules that relate several fields measure."""
    rows = [_fields(row) | _label_gaps(row) | _story_columns(row, held_out) for row in corpus.rows]
    # As objects, so that each value's own type is checked and a bad one is named by its row.
    frame = pd.DataFrame(rows, dtype=object)
    frame[NUMERIC_COLUMNS] = frame.reindex(columns=NUMERIC_COLUMNS).astype(float)
    return frame


def _fields(row: Instance) -> dict[str, object]:
    """The row's values, readable or not. Those that are absent are None."""
    fields: dict[str, object] = {field: text or None for field, text in vars(row.story).items()}
    fields |= {"id": row.id or None, "place": row.place}
    fields |= {"choices": row.choices, "average": row.average, "stdev": row.stdev}
    fields |= row.unreadable
    # `average` may be left out where `choices` give it.
    fields["label"] = fields["choices"] or fields["average"]
    if isinstance(fields["choices"], list):
        fields["choices"] = _as_text(fields["choices"])
    return fields


def _as_text(choices: list[object]) -> str:
    """Such as `[4, 5, 3]`. An item that was no number is in quotes."""
    return "[" + ", ".join(repr(choice).removesuffix(".0") for choice in choices) + "]"


def _field_rules(labels: Labels) -> list[Rule]:
    rules = [
        Rule(f"every row has its {field}", not_null(field)) for field in ("id", *REQUIRED_TEXT)
    ]
    if labels == "ratings":
        rules.append(Rule("every row has its choices", not_null("choices")))
    elif labels == "average":
        rules.append(Rule("every row has its average", not_null("label")))
    unique = Expectation("ExpectColumnValuesToBeUnique", {"column": "id"})
    rules.append(Rule("no id is repeated", unique))
    for field in (*REQUIRED_TEXT, *OPTIONAL_TEXT):
        rules.append(Rule(f"{field} is text", of_type(field, str)))
    return rules


def _label_gaps(row: Instance) -> dict[str, object]:
    """The written mean and sd as numbers, and how far each is from what the choices give."""
    columns: dict[str, object] = {"average_number": row.average, "stdev_number": row.stdev}
    if row.choices is None:
        return columns
    true = mean_and_sd(row.choices)
    if row.average is not None:
        columns["average_gap"] = abs(row.average - true.average)
        columns["average_note"] = f"average is {row.average:g}, choices give {true.average:g}"
    if row.stdev is not None:
        from_sample = abs(row.stdev - true.stdev)
        from_population = abs(row.stdev - statistics.pstdev(row.choices))
        columns["sample_sd_gap"] = from_sample
        columns["stdev_gap"] = min(from_sample, from_population)
        columns["stdev_note"] = f"stdev is {row.stdev:g}, choices give {true.stdev:g}"
    return columns


def _label_rules() -> list[Rule]:
    ratings = Expectation(
        "ExpectColumnValuesToMatchRegex", {"column": "choices", "regex": LIST_OF_RATINGS}
    )
    rules = [Rule("choices are whole ratings from 1 to 5", ratings)]
    for field, (low, high) in RANGES.items():
        in_range = between(f"{field}_number", low, high)
        agrees = between(f"{field}_gap", 0, TOLERANCE)
        rules += [
            Rule(f"{field} is a number", of_type(field, float)),
            Rule(f"{field} is from {low} to {high}", in_range),
            Rule(f"{field} agrees with choices", agrees, shown=f"{field}_note"),
        ]
    sample_sd = Rule(
        "stdev is the sample's, not the population's (it is recomputed from choices)",
        between("sample_sd_gap", 0, TOLERANCE),
        shown="stdev_note",
        warning=True,
    )
    return [*rules, sample_sd]


def _story_columns(row: Instance, held_out: HeldOut) -> dict[str, object]:
    story = row.story
    original = held_out.original_of(story)
    return {
        "homonym_span": find_homonym(story.homonym, story.sentence),
        "lowercase_homonym": story.homonym.lower(),
        "original": f"it copies {original}" if original else None,
    }


def _story_rules(others: Sequence[Corpus]) -> list[Rule]:
    in_sentence = Rule(
        "the homonym is in its target sentence",
        not_null("homonym_span"),
        shown="homonym",
        warning=True,
    )
    if not others:
        return [in_sentence]
    names = " or ".join(other.name for other in others)
    homonyms = {story.homonym.lower() for other in others for story in other.stories}
    new_story = Rule(
        f"no story is also in {names}",
        Expectation("ExpectColumnValuesToBeNull", {"column": "original"}),
    )
    new_homonym = Rule(
        f"no homonym is also in {names}",
        not_in("lowercase_homonym", homonyms),
        shown="homonym",
        warning=True,
    )
    return [in_sentence, new_story, new_homonym]
