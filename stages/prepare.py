"""Write each split as Parquet, with the user's extra rows added to train."""

import pandas as pd
import pyarrow.parquet as pq

from .core.errors import first_few, run, warn
from .core.files import content_hash, write_json
from .core.stories import letters_of
from .inputs.corpus import read_corpus
from .inputs.table import as_table, write_table
from .workspace import paths
from .workspace.settings import read_settings


def _texts(table: pd.DataFrame) -> "pd.Series[str]":
    """What a row shares with a repeat of it. Its example sentence may have been left out."""
    fields = ["homonym", "judged_meaning", "precontext", "sentence", "ending"]
    rows = table[fields].itertuples(index=False)
    return pd.Series([" ".join(map(letters_of, row)) for row in rows], table.index, dtype=str)


def without_repeats(path: str, table: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """The rows of `table` that are not yet in `train`, with a warning that names `path`.

    Within the table, a row repeats another only if it has the same rating too.
    """
    texts = _texts(table)
    in_train = texts.isin(_texts(train))
    twice = table.assign(text=texts).duplicated(["text", "average", "stdev"]) & ~in_train
    for repeated, where in ((in_train, "are in train already"), (twice, "repeat an earlier one")):
        if repeated.any():
            ids = [row.rpartition("#")[2] for row in table["id"][repeated]]
            warn(
                f"{path}: {len(ids)} of its {len(table)} rows {where}, and are left out"
                f" (ids {first_few(ids)})"
            )
    return table[~in_train & ~twice]


def main() -> None:
    """Write the three prepared tables, and the checksums of the files that they came from."""
    tables = {split: as_table(read_corpus(paths.raw(split))) for split in paths.SPLITS}
    held_out = {word.lower() for split in paths.SCORED_SPLITS for word in tables[split]["homonym"]}
    extras = {}
    for path in read_settings().data.extra_train:
        table = pd.read_parquet(paths.extra_copy(path))
        table = without_repeats(path, table, tables["train"])
        tables["train"] = pd.concat([tables["train"], table])
        extras[path] = {
            "sha256": pq.read_schema(paths.extra_copy(path)).metadata[b"sha256"].decode(),
            "rows": len(table),
            "sharing_a_homonym": sum(word.lower() in held_out for word in table["homonym"]),
        }
    for split, table in tables.items():
        write_table(paths.prepared(split), table)
    checksums = {split: content_hash(paths.raw(split)) for split in paths.SPLITS}
    write_json(paths.SOURCES, {"sha256": checksums, "extra_train": extras})


if __name__ == "__main__":
    run(main)
