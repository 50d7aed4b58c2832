"""Check one of the user's own training files, and keep a copy that DVC versions."""

from pathlib import Path

from .core import paths
from .core.errors import run
from .core.params import read_params
from .inputs.corpus import read_corpus
from .inputs.sections import data_config, extra_copy
from .inputs.table import as_table, write_table
from .inputs.validation import validate


def main(path: str) -> None:
    data_config(read_params())
    corpus = read_corpus(Path(path))
    validate(corpus, "average", [read_corpus(paths.raw(split)) for split in paths.SCORED_SPLITS])
    table = as_table(corpus)
    write_table(extra_copy(path), table.assign(id=[f"{path}#{row}" for row in table["id"]]))


if __name__ == "__main__":
    run(main)
