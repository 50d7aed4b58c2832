"""`ambistory remove`"""

from argparse import Namespace
from pathlib import Path

from ..core.errors import UserError, warn
from ..results.rows import calibrated_name, declared_rows, find_row, listed_rows
from ..workspace import paths
from ..workspace.leftovers import clear_leftovers, delete_or_set_aside
from ..workspace.resolving import system_blocks
from ..workspace.settings import settings_of
from ..workspace.sweeps import listed_runs
from .editing import drop_row, editing_rows


def main(arguments: Namespace) -> None:
    name = arguments.name
    with editing_rows() as params:
        rows = declared_rows(params)
        row = find_row(rows, name)
        if len(kinds := [other.kind for other in listed_rows(params) if other.name == name]) > 1:
            raise UserError(
                f"two rows are named {name} ({' and '.join(kinds)}), so neither was removed:"
                " rename or delete one of them in params.yaml"
            )
        gone = [name, *[calibrated_name(name)] * (name in params["calibrated"])]
        users = [r.name for r in rows.values() if r.name not in gone and {*gone} & {*r.parents}]
        users += [n for n, block in system_blocks(params).items() if block.get("extends") == name]
        if users:
            raise UserError(
                f"{name} is still used by {', '.join(users)}: remove or change that first"
            )
        drop_row(params, row)
    settings = settings_of(params)
    delete_or_set_aside(Path(), [paths.imported(name, split) for split in paths.SCORED_SPLITS])
    clear_leftovers(Path(), settings, declared_rows(params))
    if any(system == name for _, system, _ in listed_runs(settings.sweep)):
        warn(f"the sweep's settings for {name} stay in params.yaml, and are left out from now on")
    print(f"removed {' and '.join(gone)}: run `ambistory update`")
