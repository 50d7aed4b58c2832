"""A row is anything with predictions. These are the rows that params.yaml declares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal

from ..core.errors import UserError
from ..core.params import Params
from ..workspace import paths
from ..workspace.settings import Settings

Record = dict[str, Any]
USING_A_LONG_RUN = (
    "is a long run. To build on it, move its block from `long` to `systems`, list it under"
    " `families`, and run `dvc repro`, which takes its model from DVC's cache if it is there."
)


@dataclass(frozen=True)
class Row:
    name: str
    kind: Literal["trained", "long", "imported", "combined", "calibrated"]
    parents: tuple[str, ...] = ()
    note: str = ""


def calibrated_name(parent: str) -> str:
    return f"{parent}_calibrated"


def listed_rows(params: Params) -> list[Row]:
    """Unchecked, so two may have one name."""

    def members(name: str) -> tuple[str, ...]:
        return tuple(m["row"] for m in params.get("members", {}).values() if m["of"] == name)

    rows = [Row(name, "trained") for name in params.get("systems", {})]
    rows += [Row(name, "long") for name in params.get("long", {})]
    for name, block in params.get("imported", {}).items():
        rows.append(Row(name, "imported", (), block.get("note", "")))
    for name, block in params.get("combined", {}).items():
        rows.append(Row(name, "combined", members(name), block.get("note", "")))
    return rows + [
        Row(calibrated_name(p), "calibrated", (p,)) for p in params.get("calibrated", [])
    ]


def declared_rows(params: Params) -> dict[str, Row]:
    return {row.name: row for row in listed_rows(params)}


def find_row(rows: Mapping[str, Row], name: str) -> Row:
    if name not in rows:
        raise UserError(f"params.yaml has no row {name!r}; it has {', '.join(rows)}")
    return rows[name]


def check_rows(settings: Settings, root: Path) -> dict[str, Row]:
    """The declared rows, if each can be made."""
    listed = listed_rows(settings.model_dump())
    rows = {row.name: row for row in listed}
    # Some file systems ignore case.
    names = [row.name.lower() for row in listed]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"params.yaml: two rows are named {twice[0]}")
    for member in settings.members.values():
        if member.of not in settings.combined:
            raise UserError(f"params.yaml: `members` names {member.of}, which is not in `combined`")
    for row in listed:
        if unknown := [parent for parent in row.parents if parent not in rows]:
            raise UserError(
                f"params.yaml: `{'members' if row.kind == 'combined' else row.kind}` names"
                f" {unknown[0]}, which is not a system or row. `ambistory remove NAME` takes a row"
                " out everywhere."
            )
    try:
        order = list(TopologicalSorter({row.name: row.parents for row in listed}).static_order())
    except CycleError as error:
        raise UserError(f"params.yaml: {error.args[1][0]} is made from itself") from None
    splits: dict[str, set[str]] = {}
    for row in map(rows.__getitem__, order):
        splits[row.name] = set(paths.SCORED_SPLITS).intersection(*(splits[p] for p in row.parents))
        if row.kind == "imported":
            here = (
                s for s in paths.SCORED_SPLITS if (root / paths.imported(row.name, s)).is_file()
            )
            splits[row.name] = set(here)
        if fault := _fault(row, rows, splits[row.name], settings):
            raise UserError(f"params.yaml: {row.name} {fault}")
    return rows


def _fault(row: Row, rows: dict[str, Row], splits: set[str], settings: Settings) -> str | None:
    weights = settings.combined[row.name].weights if row.kind == "combined" else None
    if long := [parent for parent in row.parents if rows[parent].kind == "long"]:
        return f"is made from {long[0]}, which {USING_A_LONG_RUN}"
    if row.kind == "imported" and not splits:
        return f"has no dev.jsonl or test.jsonl in {paths.imported(row.name, 'dev').parent}"
    if row.kind == "combined" and not 1 < len(row.parents) == len(set(row.parents)):
        return "needs two or more members, each of them once"
    if isinstance(weights, dict) and (
        set(weights) != set(row.parents) or not any(weights.values())
    ):
        return f"needs a weight for each of {', '.join(row.parents)}, and not all 0"
    if row.kind == "calibrated" and rows[row.parents[0]].kind == "calibrated":
        return "would be calibrated twice"
    if not splits:
        return "has members with no split in common"
    if "dev" not in splits and (row.kind == "calibrated" or weights == "fit"):
        return "would be fitted on dev, but is made from a row with test predictions only"
    return None


def stated_weights(weights: str | Mapping[str, float], members: Sequence[str]) -> list[float]:
    """Scaled to a sum of 1."""
    values = [1.0 if isinstance(weights, str) else weights[member] for member in members]
    return [value / sum(values) for value in values]


def _brief(record: Record) -> Record:
    return {key: value for key, value in record.items() if key != "curves"}


# These hold their parents' records, which is what ties a map or a weight to one model.
def calibrated_record(parent: Record, calibration: Mapping[str, Any]) -> Record:
    return _brief(parent) | {"name": calibrated_name(parent["name"]), "calibration": calibration}


def ensemble_record(
    name: str, members: Mapping[str, Record], weights: Sequence[float], fitted: bool
) -> Record:
    return {
        "name": name,
        "weights": dict(zip(members, weights, strict=True)),
        "fitted": fitted,
        "members": {member: _brief(record) for member, record in members.items()},
    }
