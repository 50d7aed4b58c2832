"""A valid corpus as the Parquet table that later stages read."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..core.files import staged
from ..core.stories import TEXT_FIELDS
from .corpus import Corpus, mean_and_sd

SCHEMA = pa.schema(
    [(column, pa.string()) for column in ("id", *TEXT_FIELDS)]
    + [("choices", pa.list_(pa.int8())), ("average", pa.float64()), ("stdev", pa.float64())]
)


def as_table(corpus: Corpus) -> pd.DataFrame:
    """A validated corpus as a frame with `SCHEMA`'s columns.

    Rows are in id order and labels are recomputed, so a file saved again gives the same table.
    """
    rows = []
    for row in sorted(corpus.rows, key=lambda row: (len(row.id), row.id)):
        average, stdev = row.average, row.stdev
        if row.choices:
            average, stdev = mean_and_sd(row.choices)
        elif average is not None and stdev is None:
            stdev = 0.0
        labels = {"choices": row.choices, "average": average, "stdev": stdev}
        rows.append({"id": row.id, **vars(row.story), **labels})
    return pd.DataFrame(rows, columns=SCHEMA.names, dtype=object)


def write_table(
    path: Path,
    frame: pd.DataFrame,
    schema: pa.Schema = SCHEMA,
    metadata: dict[str, str] | None = None,
) -> None:
    """Write a frame as Parquet, whole or not at all. `metadata` is all that the file says of it."""
    table = pa.Table.from_pandas(frame, schema, preserve_index=False)
    with staged(path) as draft:
        # Without pandas' version in the file, upgrading pandas retrains nothing.
        pq.write_table(table.replace_schema_metadata(metadata), draft)
