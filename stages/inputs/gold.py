"""Human ratings to score against: a corpus file, or the organisers' solution.jsonl."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError, first_few
from ..core.stories import Label
from .corpus import REDACTED, TOLERANCE, are_ratings, mean_and_sd, read_choices
from .records import read_records
from .values import as_id, as_number


@dataclass(frozen=True)
class Gold:
    name: str
    ids: list[str]
    labels: list[Label]
    sample_ids: list[str | None]
    homonyms: list[str] | None


def read_gold(path: Path) -> Gold:
    """Checks what scoring reads, without the seconds that Great Expectations takes to load."""
    records = read_records(path)
    ids, labels, faults = [], [], []
    for record in records.rows:
        written = record.fields.get("choices", record.fields.get("label"))
        if written == REDACTED:
            raise UserError(f'{records.name}: its labels are redacted, as "{REDACTED}"')
        row_id, choices = as_id(record.fields.get("id")), read_choices(written)
        if row_id is None:
            faults.append(f"{record.place}: no id")
        elif choices is None or not are_ratings(choices):
            faults.append(f"{record.place}: `choices` or `label` must list ratings from 1 to 5")
        else:
            ids.append(row_id)
            labels.append(Label(*mean_and_sd(choices)))
            average = as_number(record.fields.get("average"))
            if average is not None and abs(average - labels[-1].average) > TOLERANCE:
                faults.append(f"{record.place}: average {average:g} disagrees with its choices")
    faults += [f"repeated id {row_id}" for row_id, n in Counter(ids).items() if n > 1]
    if faults:
        raise UserError(f"{records.name}: not usable as gold:\n  " + first_few(faults, "\n  "))
    homonyms = [str(record.fields.get("homonym") or "").strip() for record in records.rows]
    sample_ids = [as_id(record.fields.get("sample_id")) for record in records.rows]
    return Gold(records.name, ids, labels, sample_ids, homonyms if all(homonyms) else None)
