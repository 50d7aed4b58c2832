"""Human ratings to score against: a corpus file, or the organisers' solution.jsonl."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ..core.errors import UserError, first_few, warn
from ..core.stories import Label
from .columns import row_ids
from .corpus import (
    REDACTED,
    TOLERANCE,
    are_ratings,
    is_redacted,
    mean_and_sd,
    read_choices,
    read_number,
    read_text,
)
from .records import read_records
from .tags import untagged
from .values import as_id


@dataclass(frozen=True)
class Gold:
    name: str
    ids: list[str]
    labels: list[Label]
    sample_ids: list[str | None]
    homonyms: list[str] | None


def _ratings(fields: dict[str, Any]) -> object:
    return fields.get("choices", fields.get("label"))


def _label(fields: dict[str, Any]) -> Label | str:
    """A row's label, or what is wrong with it."""
    choices, average = read_choices(_ratings(fields)), read_number(fields.get("average"))
    if not choices and isinstance(average, float):
        stdev = read_number(fields.get("stdev")) or 0.0
        if isinstance(stdev, float) and 1 <= average <= 5 and 0 <= stdev <= 3:
            return Label(average, stdev)
        return "`average` must be from 1 to 5, and `stdev` from 0 to 3"
    if not choices or not are_ratings(choices):
        return "`choices` or `label` must list ratings from 1 to 5, or `average` give their mean"
    label = Label(*mean_and_sd(choices))
    if isinstance(average, float) and abs(average - label.average) > TOLERANCE:
        return f"average {average:g} disagrees with its choices"
    return label


def read_gold(source: object) -> Gold:
    """Checks what scoring reads, without the seconds that Great Expectations takes to load."""
    records = read_records(source, "the gold")
    ids, labels, faults = [], [], []
    for row_id, record in zip(row_ids(records)[0], records.rows, strict=True):
        if any(map(is_redacted, (_ratings(record.fields), record.fields.get("average")))):
            raise UserError(f'{records.name}: its labels are redacted, as "{REDACTED}"')
        label = _label(record.fields)
        if row_id is None or isinstance(label, str):
            faults.append(f"{record.place}: {label if row_id else 'no id'}")
        else:
            ids.append(row_id)
            labels.append(label)
    faults += [f"repeated id {row_id}" for row_id, n in Counter(ids).items() if n > 1]
    if faults:
        raise UserError(f"{records.name}: not usable as gold:\n  " + first_few(faults, "\n  "))
    rows = [record.fields for record in records.rows]
    if bare := sum(not read_choices(_ratings(fields)) for fields in rows):
        warn(
            f"{records.name}: {bare} rows have no `choices`, so their `average` and `stdev` are"
            " scored as written, with a missing sd as 0"
        )
    homonyms = [untagged(str(read_text(fields.get("homonym")) or ""), None) for fields in rows]
    sample_ids = [as_id(fields.get("sample_id")) for fields in rows]
    return Gold(records.name, ids, labels, sample_ids, homonyms if all(homonyms) else None)
