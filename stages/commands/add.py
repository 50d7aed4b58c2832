"""`ambistory add`"""

from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from ..core.errors import UserError
from ..core.files import write_text
from ..core.submission import format_predictions
from ..inputs.gold import read_gold
from ..inputs.predictions import read_predictions
from ..workspace import paths
from ..workspace.leftovers import delete
from ..workspace.settings import settings_of
from .corpus import corpus_file
from .editing import editing_rows, note_of


def official_copy(file: Path, split: str) -> str:
    with corpus_file(split) as corpus:
        gold = read_gold(corpus)
    ratings = read_predictions(file, gold, refuse_gold=True)
    return format_predictions(dict(zip(gold.ids, ratings, strict=True)))


def refuse_unclaimed(name: str, given: Collection[str]) -> None:
    """A new row must not take on a file that an earlier row of its name left behind."""
    for split in paths.SCORED_SPLITS:
        if split not in given and (file := paths.imported(name, split)).exists():
            raise UserError(
                f"{file} belongs to no row. Give it with --{split} if it is {name}'s, or move it"
                " away, or choose another name."
            )


def main(arguments: Namespace) -> None:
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
