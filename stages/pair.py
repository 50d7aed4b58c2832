"""Build ZYC's crossed pairs. DXA pretrains on train's, and measures its loss on dev's."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from .core.errors import run
from .core.files import write_json
from .core.stories import TEXT_FIELDS, Story
from .inputs.corpus import story_key
from .inputs.expectations import Finding, Rule, check, enforce
from .inputs.table import write_table
from .workspace import paths

SCHEMA = pa.schema(
    [(column, pa.string()) for column in ("kind", "source_id", "first", "second")]
    + [("average", pa.float64()), ("stdev", pa.float64())]
)
CERTAIN = (5.0, 0.0)


def crossed_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    def pairs() -> Iterator[tuple[object, ...]]:
        for row in rows.to_dict("records"):
            story = Story(*(row[field] for field in TEXT_FIELDS))
            sense, rated = story.judged_meaning, (row["average"], row["stdev"])
            for kind, first, second, label in (
                ("definition_context", sense, story.context, rated),
                ("definition_ending", sense, story.ending, rated),
                ("context_context", story.context, story.context, CERTAIN),
                ("ending_ending", story.ending, story.ending, CERTAIN),
                # Twice, as the authors' code emits it.
                *[("definition_example", sense, story.example_sentence, CERTAIN)] * 2,
            ):
                if second:
                    yield kind, row["id"], first, second, *label

    return pd.DataFrame(pairs(), columns=SCHEMA.names)


def check_pairs(pairs: pd.DataFrame, train: pd.DataFrame, held_out: pd.DataFrame) -> list[Finding]:
    """Counts are worked out from the rows, and stories are compared by their text."""
    endings, examples = (int((train[c] != "").sum()) for c in ("ending", "example_sentence"))
    expected = {
        "definition_context": len(train),
        "definition_ending": endings,
        "context_context": len(train),
        "ending_ending": endings,
        "definition_example": 2 * examples,
    }
    frame = pairs.assign(
        place="row " + pairs["source_id"],
        story=[story_key({"precontext": "", "sentence": text}) for text in pairs["second"]],
        **{kind: (pairs["kind"] == kind).astype(int) for kind in expected},
    )
    forbidden = {
        story_key({"precontext": row["precontext"], "sentence": row["sentence"] + ending})
        for row in held_out.to_dict("records")
        for ending in ("", row["ending"])
    }
    frame["held_out"] = frame["story"].isin(forbidden) & frame["kind"].str.endswith("context")
    rules = [
        Rule(
            f"there are {count} {kind} pairs",
            "ExpectColumnSumToBeBetween",
            {"column": kind, "min_value": count, "max_value": count},
        )
        for kind, count in expected.items()
    ]
    clean = {"column": "held_out", "value_set": [False]}
    rules.append(Rule("no pair holds a dev or test story", "ExpectColumnValuesToBeInSet", clean))
    return check(frame, rules)


def main() -> None:
    train, dev, test = (pd.read_parquet(paths.prepared(split)) for split in paths.SPLITS)
    pairs = crossed_pairs(train)
    findings = check_pairs(pairs, train, pd.concat([dev, test]))
    enforce(str(paths.pairs("train")), findings)
    write_table(paths.pairs("train"), pairs, SCHEMA)
    write_table(paths.pairs("dev"), crossed_pairs(dev), SCHEMA)
    kinds = {str(kind): len(group) for kind, group in pairs.groupby("kind")}
    checks = [finding.summary() for finding in findings]
    write_json(paths.PAIR_COUNTS, {"total": len(pairs), "kinds": kinds, "checks": checks})


if __name__ == "__main__":
    run(main)
