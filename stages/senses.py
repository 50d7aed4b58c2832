"""Build the contests that a LoRA system's first phase trains on, from SemCor and WordNet."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from .core.errors import UserError, run
from .core.files import write_json
from .core.homonyms import find_homonym
from .core.stories import Story, read_stories
from .inputs.copies import words_of
from .inputs.expectations import Finding, Rule, check, enforce
from .inputs.semcor import read_contests
from .inputs.table import SCHEMA, write_table
from .workspace import paths

RATINGS = (4.7, 1.4)  # of the tagged sense, and of its rival


def as_rows(contests: list[tuple[Story, Story]]) -> pd.DataFrame:
    rows = [
        {"id": f"{number}.{side}", **vars(story), "average": RATINGS[side], "stdev": 0.0}
        for number, pair in enumerate(contests)
        for side, story in enumerate(pair)
    ]
    return pd.DataFrame(rows, columns=SCHEMA.names).assign(choices=None)


def check_contests(rows: pd.DataFrame, held_out: list[Story]) -> list[Finding]:
    contest = rows.groupby(["homonym", "sentence"])
    forbidden = {words_of(story.sentence) for story in held_out}
    holds: dict[str, Iterable[object]] = {
        "each contest has two senses": contest["judged_meaning"].transform("nunique") == 2,
        "one of them is the tagged sense": contest["average"].transform("sum") == sum(RATINGS),
        "each sense has a definition": rows["judged_meaning"] != "",
        "both senses have an example, or neither": contest["example_sentence"].transform(
            lambda examples: (examples == "").nunique() == 1
        ),
        "the word is in its sentence": list(map(find_homonym, rows["homonym"], rows["sentence"])),
        "no sentence is one of dev's or test's": [
            words_of(sentence) not in forbidden for sentence in rows["sentence"]
        ],
    }
    columns = {name: list(map(bool, values)) for name, values in holds.items()}
    frame = pd.DataFrame(columns).assign(place="contest " + rows["id"], text=rows["sentence"])
    rules = [
        Rule(name, "ExpectColumnValuesToBeInSet", {"column": name, "value_set": [True]}, "text")
        for name in holds
    ]
    return check(frame, rules)


def read_own(folder: Path) -> list[tuple[Story, Story]]:
    """nltk reads only private files, and git writes a workspace's as the umask says."""
    if not folder.is_dir():
        raise UserError(f"params.yaml: data.senses is {folder}, which is not a folder")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(
            shutil.copytree(folder, Path(scratch) / "senses", copy_function=shutil.copyfile)
        )
        for path in (copy, *copy.rglob("*")):
            path.chmod(0o700)
        try:
            return read_contests(copy)
        except UserError as error:
            raise UserError(str(error).replace(str(copy), str(folder))) from None


def main() -> None:
    plan, contests, findings = json.loads(paths.SENSES_PLAN.read_bytes()), [], []
    if plan["wanted"]:  # or nobody is asked for SemCor
        contests = read_own(Path(plan["folder"])) if plan["folder"] else read_contests()
        if len(contests) < 2:
            raise UserError(f"{plan['folder'] or 'SemCor'} gives fewer than two contests")
        rows = as_rows(contests)
        held_out = [s for split in paths.SCORED_SPLITS for s in read_stories(paths.prepared(split))]
        enforce(str(paths.SENSES), findings := check_contests(rows, held_out))
    else:
        rows = as_rows([])
    write_table(paths.SENSES, rows)
    checks = [finding.summary() for finding in findings]
    write_json(paths.SENSE_COUNTS, {"contests": len(contests), "checks": checks})


if __name__ == "__main__":
    run(main)
