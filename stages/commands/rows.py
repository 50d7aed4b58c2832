"""`ambistory add`, `combine` and `remove`, which edit the rows of params.yaml."""

from argparse import Namespace
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import UserError, warn
from ..core.files import write_text
from ..core.params import Params
from ..core.submission import format_predictions
from ..inputs.gold import read_gold
from ..inputs.predictions import read_predictions
from ..inputs.values import as_number
from ..runs.pruning import delete, delete_or_set_aside, prune
from ..runs.rows import (
    calibrated_name,
    check_rows,
    declared_rows,
    drop_row,
    find_row,
    listed_rows,
)
from ..runs.run import system_blocks
from ..runs.sweeps import listed_runs
from ..workspace import paths
from ..workspace.settings import editing_params, settings_of
from .corpus import corpus_file


@contextmanager
def editing_rows() -> Iterator[Params]:
    """params.yaml to edit. It is written only if every row in it can still be made."""
    with editing_params() as params:
        yield params
        check_rows(settings_of(params), Path())


def note_of(text: str | None) -> Params:
    """The part of a row's block that holds `--note`."""
    if text and "${" in text:
        raise UserError("a note cannot hold `${`, which `dvc exp run` would take for a variable")
    return {"note": " ".join(text.split())} if text else {}


def official_copy(file: Path, split: str) -> str:
    """A file's predictions, checked against a split, in the official format."""
    with corpus_file(split) as corpus:
        gold = read_gold(corpus)
    ratings = read_predictions(file, gold, refuse_gold=True)
    return format_predictions(dict(zip(gold.ids, ratings, strict=True)))


def refuse_unclaimed(name: str, given: Collection[str]) -> None:
    """Keep a new row from taking on a file that an earlier row of its name left behind."""
    for split in paths.SCORED_SPLITS:
        if split not in given and (file := paths.imported(name, split)).exists():
            raise UserError(
                f"{file} belongs to no row. Give it with --{split} if it is {name}'s, or move it"
                " away, or choose another name."
            )


def add(arguments: Namespace) -> None:
    """Make a row of predictions that were made elsewhere."""
    name, written = arguments.name, []
    files = {split: file for split in paths.SCORED_SPLITS if (file := getattr(arguments, split))}
    try:
        with editing_rows() as params:
            is_new = name not in params.get("imported", {})
            if is_new and not files:
                raise UserError("give a file of predictions with --dev or --test, or both")
            params.setdefault("imported", {}).setdefault(name, {}).update(note_of(arguments.note))
            settings_of(params)  # the name becomes a path
            if is_new:
                refuse_unclaimed(name, files)
            for split, file in files.items():
                copy, text = paths.imported(name, split), official_copy(file, split)
                if not copy.exists():
                    written.append(copy)
                    write_text(copy, text)
                elif copy.read_text(encoding="utf-8") != text:
                    raise UserError(
                        f"{name} already has other {split} predictions: choose another name, or"
                        f" delete {copy}"
                    )
    except BaseException:
        delete(Path(), written)
        raise
    print(f"{name} is added: run `ambistory update`")


def weights_of(written: list[str] | None, rows: list[str]) -> str | Params:
    """`--weights` as params.yaml has it: `equal`, `fit`, or a number for each row."""
    words = ",".join(written or ["equal"]).split(",")
    if words in (["equal"], ["fit"]):
        return words[0]
    weights = [as_number(word) for word in words]
    if len(weights) != len(rows) or any(weight is None or weight < 0 for weight in weights):
        raise UserError(
            f"--weights takes `fit`, or {len(rows)} numbers from 0 up, one for each row"
        )
    return dict(zip(rows, weights, strict=True))


def combine(arguments: Namespace) -> None:
    """Declare an ensemble."""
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


def remove(arguments: Namespace) -> None:
    """Take a row out of params.yaml, with its files."""
    name = arguments.name
    with editing_rows() as params:
        rows = declared_rows(params)
        row = find_row(rows, name)
        if len(kinds := [other.kind for other in listed_rows(params) if other.name == name]) > 1:
            raise UserError(
                f"two rows are named {name} ({' and '.join(kinds)}), so neither was removed:"
                " rename or delete one of them in params.yaml"
            )
        gone = [name, calibrated_name(name)] if name in params["calibrated"] else [name]
        staying = [other for other in rows.values() if other.name not in gone]
        users = [other.name for other in staying if any(p in gone for p in other.parents)]
        users += [n for n, block in system_blocks(params).items() if block.get("extends") == name]
        if users:
            raise UserError(
                f"{name} is still used by {', '.join(users)}: remove or change that first"
            )
        drop_row(params, row)
    settings = settings_of(params)
    delete_or_set_aside(Path(), [paths.imported(name, split) for split in paths.SCORED_SPLITS])
    prune(Path(), settings)
    if any(listed.system == name for listed in listed_runs(settings.sweep)):
        warn(f"the sweep's settings for {name} stay in params.yaml, and are left out from now on")
    print(f"removed {' and '.join(gone)}: run `ambistory update`")
