"""`ambistory combine`"""

from argparse import Namespace

from ..core.errors import UserError
from ..core.params import Params
from ..inputs.values import as_number
from ..results.rows import declared_rows, find_row
from .editing import editing_rows, note_of


def weights_of(written: list[str] | None, rows: list[str]) -> str | Params:
    words = ",".join(written or ["equal"]).split(",")
    if words in (["equal"], ["fit"]):
        return words[0]
    weights = [as_number(word) for word in words]
    if len(weights) != len(rows) or any(weight is None or weight < 0 for weight in weights):
        raise UserError(
            f"--weights takes `fit`, or {len(rows)} numbers from 0 up, one for each row"
        )
    return dict(zip(rows, weights, strict=True))


def main(arguments: Namespace) -> None:
    name, members = arguments.name, arguments.rows
    if len(set(members)) < max(len(members), 2):
        raise UserError("an ensemble needs two or more rows, each of them once")
    with editing_rows() as params:
        if name in (rows := declared_rows(params)):
            raise UserError(f"{name} is already a row: `ambistory remove {name}` takes it out")
        block = {"weights": weights_of(arguments.weights, members), **note_of(arguments.note)}
        params.setdefault("combined", {})[name] = block
        for row in members:
            member = {"of": name, "row": find_row(rows, row).name}
            params.setdefault("members", {})[f"{name}+{row}"] = member
        if arguments.calibrate:
            params["calibrated"].append(name)
    print(f"{name} is declared: run `ambistory update`")
