"""Write each split as Parquet, with the user's extra rows added to train."""

import pandas as pd
import pyarrow.parquet as pq

from .core.errors import run
from .core.files import content_hash, write_json
from .inputs.corpus import read_corpus
from .inputs.table import as_table, write_table
from .workspace import paths
from .workspace.settings import read_settings


def main() -> None:
    tables = {split: [as_table(read_corpus(paths.raw(split)))] for split in paths.SPLITS}
    held_out = {word.lower() for s in paths.SCORED_SPLITS for word in tables[s][0]["homonym"]}
    extras = {}
    for path in read_settings().data.extra_train:
        tables["train"].append(table := pd.read_parquet(paths.extra_copy(path)))
        extras[path] = {
            "sha256": pq.read_schema(paths.extra_copy(path)).metadata[b"sha256"].decode(),
            "rows": len(table),
            "sharing_a_homonym": sum(word.lower() in held_out for word in table["homonym"]),
        }
    for split, parts in tables.items():
        write_table(paths.prepared(split), pd.concat(parts))
    checksums = {split: content_hash(paths.raw(split)) for split in paths.SPLITS}
    write_json(paths.SOURCES, {"sha256": checksums, "extra_train": extras})


if __name__ == "__main__":
    run(main)
