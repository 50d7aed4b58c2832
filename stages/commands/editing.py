"""What `add`, `combine` and `remove` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import UserError
from ..core.params import Params
from ..results.rows import check_rows
from ..workspace.settings import editing_params, settings_of


@contextmanager
def editing_rows() -> Iterator[Params]:
    """params.yaml is written only if every row in it can still be made."""
    with editing_params() as params:
        yield params
        check_rows(settings_of(params), Path())


def note_of(text: str | None) -> Params:
    if text and "${" in text:
        raise UserError("a note cannot hold `${`, which `dvc exp run` would take for a variable")
    return {"note": " ".join(text.split())} if text else {}
