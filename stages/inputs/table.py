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
    """In id order and with labels recomputed, so a file saved again gives the same table."""
    rows = []
    for row in sorted(corpus.rows, key=lambda row: (len(row["id"]), row["id"])):
        if row["choices"]:
            average, stdev = mean_and_sd(row["choices"])
            choices = [int(choice) for choice in row["choices"]]
            row = {**row, "choices": choices, "average": average, "stdev": stdev}
        elif row["average"] is not None and row["stdev"] is None:
            row = {**row, "stdev": 0.0}
        rows.append(row)
    return pd.DataFrame(rows, columns=SCHEMA.names, dtype=object)


def write_table(
    path: Path,
    frame: pd.DataFrame,
    schema: pa.Schema = SCHEMA,
    metadata: dict[str, str] | None = None,
) -> None:
    table = pa.Table.from_pandas(frame, schema, preserve_index=False)
    with staged(path) as draft:
        # Without pandas' version in the file, upgrading pandas retrains nothing.
        pq.write_table(table.replace_schema_metadata(metadata), draft)
