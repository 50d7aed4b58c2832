"""Build ZYC's crossed pairs. DXA pretrains on train's, and measures its loss on dev's."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from .core.errors import run
from .core.files import write_json
from .core.stories import TEXT_FIELDS, Label, Story, letters_of
from .inputs.corpus import story_key
from .inputs.expectations import Expectation, Finding, Rule, check, enforce, not_in
from .inputs.table import write_table
from .workspace import paths

SCHEMA = pa.schema(
    [(column, pa.string()) for column in ("kind", "source_id", "first", "second")]
    + [("average", pa.float64()), ("stdev", pa.float64())]
)
CERTAIN = Label(5.0, 0.0)


def crossed_pairs(rows: pd.DataFrame) -> pd.DataFrame:
    """The pairs of texts that a prepared table's rows give, with `SCHEMA`'s columns.

    A definition is paired with its story and its ending under the row's own label. A text paired
    with itself, or a definition with its example, is certain.
    """
    pairs = []
    for row in rows.to_dict("records"):
        story = _story(row)
        sense, rated = story.judged_meaning, Label(row["average"], row["stdev"])
        for kind, first, second, label in (
            ("definition_context", sense, story.context, rated),
            ("definition_ending", sense, story.ending, rated),
            ("context_context", story.context, story.context, CERTAIN),
            ("ending_ending", story.ending, story.ending, CERTAIN),
            # Twice, as the authors' code emits it.
            ("definition_example", sense, story.example_sentence, CERTAIN),
            ("definition_example", sense, story.example_sentence, CERTAIN),
        ):
            if second:
                pairs.append((kind, row["id"], first, second, label.average, label.stdev))
    return pd.DataFrame(pairs, columns=SCHEMA.names)


def _story(row: Mapping[Hashable, Any]) -> Story:
    return Story(**{field: row[field] for field in TEXT_FIELDS})


def check_pairs(pairs: pd.DataFrame, train: pd.DataFrame, held_out: pd.DataFrame) -> list[Finding]:
    """Check that there are as many pairs as `train` should give, and no story of `held_out`."""
    endings = int((train["ending"] != "").sum())
    examples = int((train["example_sentence"] != "").sum())
    expected = {
        "definition_context": len(train),
        "definition_ending": endings,
        "context_context": len(train),
        "ending_ending": endings,
        "definition_example": 2 * examples,
    }
    rules = [
        Rule(
            f"there are {count} {kind} pairs",
            Expectation("ExpectTableRowCountToEqual", {"value": count}, where=("kind", kind)),
        )
        for kind, count in expected.items()
    ]
    forbidden = set()
    for story in map(_story, held_out.to_dict("records")):
        forbidden |= {story_key(story), letters_of(story.context)}  # without its ending, and with
    rules.append(Rule("no pair holds a dev or test story", not_in("story", forbidden), "second"))
    holds_a_story = pairs["kind"].str.endswith("context")
    frame = pairs.assign(
        place="row " + pairs["source_id"],
        story=pairs["second"][holds_a_story].map(letters_of),
    )
    return check(frame, rules)


def main() -> None:
    """Write train's and dev's pairs, and a report of how many there are and what was checked."""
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
