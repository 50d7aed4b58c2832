"""The expectations that a corpus file must meet."""

import statistics
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from ..core.errors import UserError, warn
from ..core.homonyms import find_homonym
from .columns import OPTIONAL_TEXT, REQUIRED_TEXT
from .copies import HeldOut
from .corpus import TOLERANCE, Corpus, Row, are_ratings, mean_and_sd
from .expectations import Finding, Rule, check, enforce

# What a file's rows must carry: every rating, a mean at least, or anything consistent.
Labels = Literal["ratings", "average", "optional"]

NOT_NULL, OF_TYPE = "ExpectColumnValuesToNotBeNull", "ExpectColumnValuesToBeOfType"
BETWEEN, IN_SET = "ExpectColumnValuesToBeBetween", "ExpectColumnValuesToBeInSet"


def _derived(row: Row, held_out: HeldOut, homonyms: set[str]) -> dict[str, Any]:
    """Columns for the checks that relate several fields. None means that it does not apply."""
    derived: dict[str, Any] = dict.fromkeys(("ratings_valid", "average_gap", "stdev_gap", "found"))
    derived["sample_sd"] = None
    for column in ("average", "stdev"):
        derived[f"{column}_number"] = row[column] if isinstance(row[column], float) else None
    if row["choices"] is not None:
        derived["ratings_valid"] = are_ratings(row["choices"])
    if derived["ratings_valid"]:
        for column, true in zip(("average", "stdev"), mean_and_sd(row["choices"]), strict=True):
            if isinstance(row[column], float):
                derived[f"{column}_gap"] = abs(row[column] - true)
                derived[f"{column}_note"] = f"{column} is {row[column]:g}, choices give {true:g}"
        if derived["stdev_gap"] is not None:
            derived["sample_sd"] = derived["stdev_gap"] <= TOLERANCE
            population = statistics.pstdev(row["choices"])
            derived["stdev_gap"] = min(derived["stdev_gap"], abs(row["stdev"] - population))
    if isinstance(row["homonym"], str) and isinstance(row["sentence"], str):
        derived["found"] = find_homonym(row["homonym"], row["sentence"]) is not None
    original = held_out.original_of(row)
    derived |= {"new_story": original is None, "original": f"it copies {original}"}
    derived["new_homonym"] = str(row["homonym"]).lower() not in homonyms
    return derived


def _rules(labels: Labels, others: str) -> list[Rule]:
    def holds(description: str, column: str, shown: str, warning: bool = False) -> Rule:
        return Rule(description, IN_SET, {"column": column, "value_set": [True]}, shown, warning)

    def within(description: str, column: str, low: float, high: float, shown: str) -> Rule:
        bounds = {"column": column, "min_value": low, "max_value": high}
        return Rule(description, BETWEEN, bounds, shown)

    needed = {"ratings": ("choices",), "average": ("label",), "optional": ()}[labels]
    names = {"label": "average"}
    rules = [
        Rule(f"every row has its {names.get(column, column)}", NOT_NULL, {"column": column})
        for column in ("id", *REQUIRED_TEXT, *needed)
    ]
    rules.append(Rule("no id is repeated", "ExpectColumnValuesToBeUnique", {"column": "id"}))
    for column in (*REQUIRED_TEXT, *OPTIONAL_TEXT):
        rules.append(Rule(f"{column} is text", OF_TYPE, {"column": column, "type_": "str"}))
    rules.append(holds("choices are whole ratings from 1 to 5", "ratings_valid", "choices"))
    for column, low, high in (("average", 1, 5), ("stdev", 0, 3)):
        rules += [
            Rule(f"{column} is a number", OF_TYPE, {"column": column, "type_": "float"}),
            within(f"{column} is from {low} to {high}", f"{column}_number", low, high, column),
            within(
                f"{column} agrees with choices", f"{column}_gap", 0, TOLERANCE, f"{column}_note"
            ),
        ]
    described = "stdev is the sample's, not the population's (it is recomputed from choices)"
    rules.append(holds(described, "sample_sd", "stdev_note", warning=True))
    rules.append(holds("the homonym is in its target sentence", "found", "homonym", warning=True))
    if others:
        rules += [
            holds(f"no story is also in {others}", "new_story", "original"),
            holds(f"no homonym is also in {others}", "new_homonym", "homonym", warning=True),
        ]
    return rules


def validate(corpus: Corpus, labels: Labels, others: Sequence[Corpus] = ()) -> list[Finding]:
    """Refuse a bad corpus and warn of an odd one. It must share no story with `others`."""
    if corpus.unread:
        warn(f"{corpus.name}: these columns were not read: {', '.join(corpus.unread)}")
    if labels != "optional" and not corpus.labelled:
        cause = 'its labels are redacted, as "(???)"' if corpus.redacted else "it has no labels"
        raise UserError(f"{corpus.name}: {cause}, so it can be rated but not trained or scored on")
    held_out = HeldOut(others)
    homonyms = {str(row["homonym"]).lower() for other in others for row in other.rows}
    rows = [
        {**row, **_derived(row, held_out, homonyms), "label": row["choices"] or row["average"]}
        for row in corpus.rows
    ]
    # As objects, so that each value's own type is checked and a bad one is named by its row.
    frame = pd.DataFrame(rows, dtype=object)
    numeric = [column for column in rows[0] if column.endswith(("_number", "_gap"))]
    frame[numeric] = frame[numeric].astype(float)
    findings = check(frame, _rules(labels, " or ".join(other.name for other in others)))
    enforce(corpus.name, findings)
    for finding in findings:
        if not finding.passed:
            warn(finding.message(corpus.name))
    return findings
