"""What `add`, `combine` and `remove` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import UserError
from ..core.params import Params
from ..results.rows import Row, check_rows
from ..workspace.settings import editing_params, settings_of


@contextmanager
def editing_rows() -> Iterator[Params]:
    """params.yaml is written only if every row in it can still be made."""
    with editing_params() as params:
        yield params
        check_rows(settings_of(params), Path())


def drop_row(params: Params, row: Row) -> None:
    """From every section. A calibrated row is nothing without its parent, so it goes along."""
    if (parent := row.parents[0] if row.kind == "calibrated" else row.name) in params["calibrated"]:
        params["calibrated"].remove(parent)
    for names in (params.get("primed", []), *params["families"].values()):
        if row.name in names:
            names.remove(row.name)
    for section in ("systems", "long", "imported", "combined"):
        params.get(section, {}).pop(row.name, None)
    for key in [
        key for key, member in params.get("members", {}).items() if member["of"] == row.name
    ]:
        del params["members"][key]


def note_of(text: str | None) -> Params:
    if text and "${" in text:
        raise UserError("a note cannot hold `${`, which `dvc exp run` would take for a variable")
    return {"note": " ".join(text.split())} if text else {}
