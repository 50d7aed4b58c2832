"""Anyone's predictions, matched to the gold by id. Nothing is dropped, clipped or filled in."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..core.errors import UserError, first_few, warn
from ..core.metrics import spearman
from ..core.submission import LARGEST
from .gold import Gold
from .readers import read_table
from .rows import RawTable
from .values import as_id, as_number

VALUE_KEYS = ("prediction", "pred", "predictions", "predicted", "rating", "score")
SPLIT_SIZES = {2280: "train", 588: "dev", 930: "test"}
# The annotators' own noise caps ρ near 0.91. With fewer rows, luck can pass that.
IMPOSSIBLE_SPEARMAN, FULL_SPLIT = 0.95, 200


def read_predictions(source: object, gold: Gold, refuse_gold: bool = False) -> list[float]:
    """One prediction per gold row, in the gold's order, from anything that `read_table` takes.

    Values that can only be the human ratings get a warning, or with `refuse_gold` an error.
    """
    table = read_table(source, "the predictions")
    id_key, value_key = _keys(table)
    matched = _match(table, gold, id_key, value_key)
    for departure in _departures(table, id_key, value_key):
        warn(f"{table.name}: the official scorer wants {departure}")
    if outside := [row.place for row in matched if not 1 <= row.value <= 5]:
        warn(
            f"{table.name}: {len(outside)} values lie outside 1-5, and are scored as they are"
            f" ({first_few(outside)})"
        )
    ratings = [row.value for row in sorted(matched, key=lambda row: row.gold_position)]
    if suspicion := _likeness_to_gold(ratings, gold):
        if refuse_gold:
            raise UserError(f"{table.name}: {suspicion}. A row would publish them.")
        warn(f"{table.name}: {suspicion}")
    return ratings


class _Prediction(NamedTuple):
    place: str
    gold_position: int
    value: float


def _match(table: RawTable, gold: Gold, id_key: str, value_key: str) -> list[_Prediction]:
    """The rows in their own order, if each gold row has just one. Otherwise, list every fault."""
    wanted = gold.ids if id_key == "id" else gold.sample_ids
    positions = {row_id: position for position, row_id in enumerate(wanted)}
    if None in positions or len(positions) < len(wanted):
        raise UserError(
            f"{table.name} is keyed by sample_id, which {gold.name} lacks or repeats:"
            " give the corpus file as --gold"
        )
    matched = []
    places = defaultdict(list)
    faults = defaultdict(list)
    for row in table.rows:
        row_id = as_id(row.fields.get(id_key))
        sample_id = as_id(row.fields.get("sample_id"))
        places[row_id].append(row.place)
        if row_id is None:
            faults[f"rows have no {id_key}"].append(row.place)
        elif row_id not in positions:
            faults[f"{id_key}s are unknown"].append(f"{row_id[:40]} ({row.place})")
        elif sample_id and gold.sample_ids[positions[row_id]] not in (None, sample_id):
            faults["rows have the sample_id of another row"].append(row.place)
        written = row.fields.get(value_key)
        value = as_number(written)
        if value is None:
            faults["values are not finite numbers"].append(f"{written!r:.40} ({row.place})")
        elif abs(value) > LARGEST:
            faults[f"values are beyond ±{LARGEST:,}"].append(f"{value:g} ({row.place})")
        elif row_id in positions:
            matched.append(_Prediction(row.place, positions[row_id], value))
    for row_id, found in places.items():
        if row_id is not None and len(found) > 1:
            faults[f"{id_key}s are repeated"].append(f"{row_id[:40]} ({first_few(found)})")
    if missing := [str(row_id) for row_id in wanted if row_id not in places]:
        faults[f"of {len(wanted)} {id_key}s are missing"] = missing
    if faults:
        lines = [f"{len(found)} {fault}: {first_few(found)}" for fault, found in faults.items()]
        lines += _hints(set(places), gold)
        raise UserError("\n  ".join([f"{table.name} does not match {gold.name}:", *lines]))
    return matched


def _likeness_to_gold(ratings: list[float], gold: Gold) -> str | None:
    rho = spearman(ratings, [label.average for label in gold.labels])
    if len(ratings) < FULL_SPLIT or rho is None or rho <= IMPOSSIBLE_SPEARMAN:
        return None
    return (
        f"these look like the human ratings, not like predictions: ρ is {rho:.3f}, and the"
        " annotators' noise lets no system pass about 0.91"
    )


def _keys(table: RawTable) -> tuple[str, str]:
    """The column of the ids, and that of the predictions."""
    keys = set(table.filled_columns())
    held = f"its header row or fields are {first_few([table.shown(key) for key in sorted(keys)])}"
    if not keys & {"id", "sample_id"}:
        raise UserError(
            f"{table.name}: no `id`, and rows are never matched by position or by an unnamed"
            f" index, so name the ids' column `id`; {held}"
        )
    found = ["prediction"] if "prediction" in keys else [key for key in VALUE_KEYS if key in keys]
    if len(found) != 1:
        raise UserError(f"{table.name}: name the field to score `prediction`; {held}")
    return "id" if "id" in keys else "sample_id", found[0]


def _hints(ids: set[str | None], gold: Gold) -> Iterator[str]:
    """Likely causes, when the predictions' ids are not the gold's."""
    if len(ids) != len(gold.ids) and len(ids) in SPLIT_SIZES:
        yield f"Is this the wrong split? {len(ids)} rows is the size of {SPLIT_SIZES[len(ids)]}."
    if ids == set(gold.sample_ids) and ids != set(gold.ids):
        yield "These ids are the gold's sample_ids: name that field `sample_id`."


def _departures(table: RawTable, id_key: str, value_key: str) -> Iterator[str]:
    """What the official scorer wants and this file does not give, though we can read it."""
    if table.layout == "Python":
        return
    yield from table.departures
    if table.layout != "JSON Lines":
        yield f"JSON Lines, not {table.layout}"
    else:
        if any(isinstance(row.fields[value_key], str) for row in table.rows):
            yield "numbers, not text in quotes"
        ids = (row.fields[id_key] for row in table.rows)
        if odd := [written for written in ids if str(written) != as_id(written)]:
            yield f'ids such as "{as_id(odd[0])}", not {odd[0]!r}'
    for key, official in ((id_key, "id"), (value_key, "prediction")):
        written = table.headings.get(key, key)
        if written != official:
            yield f'the key "{official}", not "{written}"'
