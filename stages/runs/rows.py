"""A row is anything with predictions. These are the rows that params.yaml declares."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Literal, TypeVar

from ..core.errors import UserError
from ..core.params import Params
from ..workspace import paths
from ..workspace.settings import Settings

R = TypeVar("R")
RowKind = Literal["trained", "long", "imported", "combined", "calibrated"]


@dataclass(frozen=True)
class Row:
    """A line of the leaderboard. `parents` are the rows that it is made from."""

    name: str
    kind: RowKind
    parents: tuple[str, ...] = ()
    note: str = ""


def calibrated_name(parent: str) -> str:
    """The name of the row that calibrating this one gives."""
    return f"{parent}_calibrated"


def listed_rows(params: Params) -> list[Row]:
    """Every row that params.yaml lists. They are unchecked, so two may have one name."""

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
    """The rows of params.yaml by name."""
    return {row.name: row for row in listed_rows(params)}


def find_row(rows: Mapping[str, R], name: str) -> R:
    """The row of this name, or an error that lists the others."""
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


def drop_row(params: Params, row: Row) -> None:
    """Take a row out of every section of params.yaml, along with its calibrated row."""
    parent = row.parents[0] if row.kind == "calibrated" else row.name
    if parent in params["calibrated"]:
        params["calibrated"].remove(parent)
    for names in (params.get("primed", []), *params["families"].values()):
        if row.name in names:
            names.remove(row.name)
    for section in ("systems", "long", "imported", "combined"):
        params.get(section, {}).pop(row.name, None)
    for key, member in list(params.get("members", {}).items()):
        if member["of"] == row.name:
            del params["members"][key]
