"""Check one of the user's own training files, and keep a copy that DVC versions."""

import os
from pathlib import Path

from .core.errors import UserError, run
from .core.files import content_hash
from .inputs.corpus import read_corpus
from .inputs.table import as_table, write_table
from .inputs.validation import validate
from .workspace import paths
from .workspace.settings import read_settings


def main() -> None:
    """Check the file that the DVC stage is named after, and write it as Parquet."""
    # From the stage's name, since a file's name in the command would be read by a shell.
    path = os.environ.get("DVC_STAGE", "").partition("extra@")[2]
    if path not in read_settings().data.extra_train:
        raise UserError(f"{path!r} is not in data.extra_train: run this through `dvc repro`")
    corpus = read_corpus(path)
    validate(corpus, "average", [read_corpus(paths.raw(split)) for split in paths.SCORED_SPLITS])
    table = as_table(corpus)
    table = table.assign(id=[f"{path}#{row}" for row in table["id"]])
    write_table(paths.extra_copy(path), table, metadata={"sha256": content_hash(Path(path))})


if __name__ == "__main__":
    run(main)
