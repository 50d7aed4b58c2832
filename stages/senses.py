"""Build the contests that a LoRA system's first phase trains on, from SemCor and WordNet."""

import json
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from .core.errors import UserError, run
from .core.files import write_json
from .core.homonyms import find_homonym
from .core.stories import Story, read_stories
from .inputs.copies import words_of
from .inputs.expectations import (
    Expectation,
    Finding,
    Rule,
    between,
    check,
    enforce,
    not_in,
    not_null,
)
from .inputs.semcor import read_contests
from .inputs.table import SCHEMA, write_table
from .workspace import paths

RATINGS = (4.7, 1.4)  # of the tagged sense, and of its rival


def as_rows(contests: list[tuple[Story, Story]]) -> pd.DataFrame:
    """Contests as a prepared table: row `7.0` is the eighth's tagged sense, and `7.1` its rival."""
    rows = [
        {"id": f"{number}.{side}", **vars(story), "average": RATINGS[side], "stdev": 0.0}
        for number, pair in enumerate(contests)
        for side, story in enumerate(pair)
    ]
    return pd.DataFrame(rows, columns=SCHEMA.names).assign(choices=None)


def check_contests(rows: pd.DataFrame, held_out: list[Story]) -> list[Finding]:
    """Check that each contest in `rows` is fair, and that no sentence is one of `held_out`'s."""
    spans = list(map(find_homonym, rows["homonym"], rows["sentence"]))
    frame = rows.assign(
        place="contest " + rows["id"],
        example=rows["example_sentence"].replace("", None),
        word_span=pd.Series(spans, rows.index, dtype=object),
        words=rows["sentence"].map(_sorted_words),
    )
    contest = frame.groupby(["homonym", "sentence"])
    frame = frame.assign(
        senses=contest["judged_meaning"].transform("nunique"),
        rating_sum=contest["average"].transform("sum"),
        examples=contest["example"].transform("count"),
    )
    forbidden = {_sorted_words(story.sentence) for story in held_out}
    expectations = {
        "each contest has two senses": between("senses", 2, 2),
        "one of them is the tagged sense": between("rating_sum", sum(RATINGS), sum(RATINGS)),
        "each sense has a definition": Expectation(
            "ExpectColumnValueLengthsToBeBetween", {"column": "judged_meaning", "min_value": 1}
        ),
        "both senses have an example, or neither": Expectation(
            "ExpectColumnValuesToBeInSet", {"column": "examples", "value_set": [0, 2]}
        ),
        "the word is in its sentence": not_null("word_span"),
        "no sentence is one of dev's or test's": not_in("words", forbidden),
    }
    rules = [Rule(text, expectation, "sentence") for text, expectation in expectations.items()]
    return check(frame, rules)


def _sorted_words(sentence: str) -> str:
    return " ".join(sorted(words_of(sentence)))


def read_own(folder: Path) -> list[tuple[Story, Story]]:
    """The contests of a workspace's own folder, which holds semcor/ and wordnet/.

    It reads a copy: nltk takes only private files, and git writes them as the umask says.
    """
    if not folder.is_dir():
        raise UserError(f"params.yaml: data.senses is {folder}, which is not a folder")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "senses"
        shutil.copytree(folder, copy, copy_function=shutil.copyfile)
        for path in (copy, *copy.rglob("*")):
            path.chmod(0o700)
        try:
            return read_contests(copy)
        except UserError as error:
            raise UserError(str(error).replace(str(copy), str(folder))) from None


def main() -> None:
    """Write the contests and a report of their checks. There are none if no system wants them."""
    plan = json.loads(paths.SENSES_PLAN.read_bytes())
    contests: list[tuple[Story, Story]] = []
    findings: list[Finding] = []
    if plan["wanted"]:
        contests = read_own(Path(plan["folder"])) if plan["folder"] else read_contests()
        if len(contests) < 2:
            raise UserError(f"{plan['folder'] or 'SemCor'} gives fewer than two contests")
        held_out = [s for split in paths.SCORED_SPLITS for s in read_stories(paths.prepared(split))]
        findings = check_contests(as_rows(contests), held_out)
        enforce(str(paths.SENSES), findings)
    write_table(paths.SENSES, as_rows(contests))
    checks = [finding.summary() for finding in findings]
    write_json(paths.SENSE_COUNTS, {"contests": len(contests), "checks": checks})


if __name__ == "__main__":
    run(main)
