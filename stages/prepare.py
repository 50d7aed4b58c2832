"""Write each split as Parquet, with the user's extra rows added to train."""

import pandas as pd

from .core import paths
from .core.errors import run
from .core.params import read_params
from .inputs.corpus import read_corpus
from .inputs.sections import data_config, extra_copy
from .inputs.table import as_table, write_table


def main() -> None:
    extras = [pd.read_parquet(extra_copy(path)) for path in data_config(read_params()).extra_train]
    for split in paths.SPLITS:
        table = as_table(read_corpus(paths.raw(split)))
        write_table(
            paths.prepared(split), pd.concat([table, *extras] if split == "train" else [table])
        )


if __name__ == "__main__":
    run(main)
