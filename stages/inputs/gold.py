"""Human ratings to score against: a corpus file, or the organisers' solution.jsonl."""

from dataclasses import dataclass

from ..core.errors import UserError, first_few, warn
from ..core.stories import Label
from .corpus import (
    REDACTED,
    TOLERANCE,
    as_ratings,
    is_redacted,
    mean_and_sd,
    read_choices,
    read_number,
    read_text,
    untagged,
)
from .readers import read_table
from .rows import Entry, repeats, row_ids
from .values import as_id


@dataclass(frozen=True)
class Gold:
    """A file's checked labels. Each list has one item per row, in the file's order."""

    name: str
    ids: list[str]
    labels: list[Label]
    sample_ids: list[str | None]
    homonyms: list[str] | None  # None unless every row has one


def read_gold(source: object) -> Gold:
    """Read the labels of a path, a DataFrame, a list of dicts or a mapping, and refuse bad ones.

    It checks only what scoring reads, without the seconds that Great Expectations takes to load.
    """
    table = read_table(source, "the gold")
    ids, labels, faults = [], [], []
    for row_id, row in zip(row_ids(table), table.rows, strict=True):
        if is_redacted(_choices(row)) or is_redacted(row.fields.get("average")):
            raise UserError(f'{table.name}: its labels are redacted, as "{REDACTED}"')
        if row_id is None:
            faults.append(f"{row.place}: no id")
            continue
        try:
            labels.append(_label(row))
            ids.append(row_id)
        except ValueError as fault:
            faults.append(f"{row.place}: {fault}")
    faults += [f"repeated id {row_id}" for row_id in repeats(ids)]
    if faults:
        raise UserError(f"{table.name}: not usable as gold:\n  " + first_few(faults, "\n  "))
    if without_choices := sum(not read_choices(_choices(row)) for row in table.rows):
        warn(
            f"{table.name}: {without_choices} rows have no `choices`, so their `average` and"
            " `stdev` are scored as written, with a missing sd as 0"
        )
    homonyms = [_homonym(row) for row in table.rows]
    sample_ids = [as_id(row.fields.get("sample_id")) for row in table.rows]
    return Gold(table.name, ids, labels, sample_ids, homonyms if all(homonyms) else None)


def _choices(row: Entry) -> object:
    """The annotators' ratings, which solution.jsonl calls `label`."""
    return row.fields.get("choices", row.fields.get("label"))


def _homonym(row: Entry) -> str:
    return untagged(str(read_text(row.fields.get("homonym")) or ""), None)


def _label(row: Entry) -> Label:
    """From the row's ratings or, without any, its mean. A ValueError says what is wrong."""
    choices = read_choices(_choices(row))
    average = read_number(row.fields.get("average"))
    if not choices and isinstance(average, float):
        stdev = read_number(row.fields.get("stdev")) or 0.0
        if isinstance(stdev, float) and 1 <= average <= 5 and 0 <= stdev <= 3:
            return Label(average, stdev)
        raise ValueError("`average` must be from 1 to 5, and `stdev` from 0 to 3")
    ratings = as_ratings(choices)
    if ratings is None:
        raise ValueError(
            "`choices` or `label` must list ratings from 1 to 5, or `average` give their mean"
        )
    label = mean_and_sd(ratings)
    if isinstance(average, float) and abs(average - label.average) > TOLERANCE:
        raise ValueError(f"average {average:g} disagrees with its choices")
    return label
