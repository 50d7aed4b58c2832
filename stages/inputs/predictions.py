"""Anyone's predictions, matched to the gold by id. Nothing is dropped, clipped or filled in."""

from collections import defaultdict
from collections.abc import Iterator

from ..core.errors import UserError, first_few, warn
from ..core.metrics import spearman
from ..core.submission import LARGEST
from .columns import shown
from .gold import Gold
from .records import read_records
from .rows import Records
from .values import as_id, as_number

VALUE_KEYS = ("prediction", "pred", "predictions", "predicted", "rating", "score")
SPLIT_SIZES = {2280: "train", 588: "dev", 930: "test"}
# The annotators' own noise caps ρ near 0.91. With fewer rows, luck can pass that.
IMPOSSIBLE_SPEARMAN, FULL_SPLIT = 0.95, 200


def read_predictions(source: object, gold: Gold, refuse_gold: bool = False) -> list[float]:
    """One value per gold row, in the gold's order.

    Values that can only be the human ratings get a warning, or with `refuse_gold` an error.
    """
    records = read_records(source, "the predictions")
    id_key, value_key = _keys(records)
    wanted = gold.ids if id_key == "id" else gold.sample_ids
    if None in wanted or len(set(wanted)) < len(wanted):
        raise UserError(
            f"{records.name} is keyed by sample_id, which {gold.name} lacks or repeats:"
            " give the corpus file as --gold"
        )
    sample_id_of = dict(zip(wanted, gold.sample_ids, strict=True))
    values: dict[str | None, float] = {}
    places = defaultdict(list)
    faults = defaultdict(list)
    for record in records.rows:
        row_id, written = as_id(record.fields.get(id_key)), record.fields.get(value_key)
        sample_id = as_id(record.fields.get("sample_id"))
        places[row_id].append(record.place)
        if row_id is None:
            faults[f"rows have no {id_key}"].append(record.place)
        elif row_id not in sample_id_of:
            faults[f"{id_key}s are unknown"].append(f"{row_id[:40]} ({record.place})")
        elif sample_id and sample_id_of[row_id] not in (None, sample_id):
            faults["rows have the sample_id of another row"].append(record.place)
        if (value := as_number(written)) is None:
            faults["values are not finite numbers"].append(f"{written!r:.40} ({record.place})")
        elif abs(value) > LARGEST:
            faults[f"values are beyond ±{LARGEST:,}"].append(f"{value:g} ({record.place})")
        else:
            values[row_id] = value
    for row_id, found in places.items():
        if row_id is not None and len(found) > 1:
            faults[f"{id_key}s are repeated"].append(f"{row_id[:40]} ({first_few(found)})")
    if missing := [str(row_id) for row_id in wanted if row_id not in places]:
        faults[f"of {len(wanted)} {id_key}s are missing"] = missing
    if faults:
        lines = [f"{len(found)} {fault}: {first_few(found)}" for fault, found in faults.items()]
        lines += _hints(set(places), gold)
        raise UserError("\n  ".join([f"{records.name} does not match {gold.name}:", *lines]))
    for departure in _departures(records, id_key, value_key):
        warn(f"{records.name}: the official scorer wants {departure}")
    if outside := [row_id for row_id, value in values.items() if not 1 <= value <= 5]:
        warn(
            f"{records.name}: {len(outside)} values lie outside 1-5, and are scored as they are"
            f" ({first_few([places[row_id][0] for row_id in outside])})"
        )
    ratings = [values[row_id] for row_id in wanted]
    if suspicion := _likeness_to_gold(ratings, gold):
        if refuse_gold:
            raise UserError(f"{records.name}: {suspicion}. A row would publish them.")
        warn(f"{records.name}: {suspicion}")
    return ratings


def _likeness_to_gold(ratings: list[float], gold: Gold) -> str | None:
    rho = spearman(ratings, [label.average for label in gold.labels])
    if len(ratings) < FULL_SPLIT or rho is None or rho <= IMPOSSIBLE_SPEARMAN:
        return None
    return (
        f"these look like the human ratings, not like predictions: ρ is {rho:.3f}, and the"
        " annotators' noise lets no system pass about 0.91"
    )


def _keys(records: Records) -> tuple[str, str]:
    keys = {key for record in records.rows for key in record.fields}
    held = f"its header row or fields are {first_few([shown(records, k) for k in sorted(keys)])}"
    if not keys & {"id", "sample_id"}:
        raise UserError(
            f"{records.name}: no `id`, and rows are never matched by position or by an unnamed"
            f" index, so name the ids' column `id`; {held}"
        )
    found = ["prediction"] if "prediction" in keys else [key for key in VALUE_KEYS if key in keys]
    if len(found) != 1:
        raise UserError(f"{records.name}: name the field to score `prediction`; {held}")
    return "id" if "id" in keys else "sample_id", found[0]


def _hints(ids: set[str | None], gold: Gold) -> Iterator[str]:
    if len(ids) != len(gold.ids) and len(ids) in SPLIT_SIZES:
        yield f"Is this the wrong split? {len(ids)} rows is the size of {SPLIT_SIZES[len(ids)]}."
    if ids == set(gold.sample_ids) != set(gold.ids):
        yield "These ids are the gold's sample_ids: name that field `sample_id`."


def _departures(records: Records, id_key: str, value_key: str) -> Iterator[str]:
    if records.layout == "Python":
        return
    yield from records.departures
    if records.layout != "JSON Lines":
        yield f"JSON Lines, not {records.layout}"
    else:
        if any(isinstance(record.fields[value_key], str) for record in records.rows):
            yield "numbers, not text in quotes"
        ids = (record.fields[id_key] for record in records.rows)
        if odd := [written for written in ids if str(written) != as_id(written)]:
            yield f'ids such as "{as_id(odd[0])}", not {odd[0]!r}'
    for key, official in ((id_key, "id"), (value_key, "prediction")):
        if (written := records.headings.get(key, key)) != official:
            yield f'the key "{official}", not "{written}"'
