"""Small files in the shapes that participants and common tools produce."""

import json

import pytest

from stages.core.errors import UserError
from stages.inputs.copies import HeldOut
from stages.inputs.corpus import read_corpus
from stages.inputs.table import as_table


@pytest.fixture
def cases(shared):
    return shared / "cases"


@pytest.mark.parametrize(
    ("name", "field", "values"),
    [
        ("pandas_index.csv", "id", ["17", "4"]),
        ("dialogue.tsv", "sentence", ['"Sit on the bank," he said.']),
        ("PK_title.csv", "homonym", ["bank"]),
        ("excel_cp1252.csv", "precontext", ["Zoë’s café shut."]),
        ("excel_utf16.txt", "precontext", ["Zoë’s café shut."]),
        ("stories.parquet", "homonym", ["crane"] * 4),
    ],
)
def test_files_that_are_read(cases, name, field, values):
    assert [row[field] for row in read_corpus(cases / name).rows] == values


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("leak_extra.csv", "'background'.*precontext"),
        ("keyed_with_id.json", "'0'.*'a7'"),
        ("other_headings.csv", "'background', 'story_ending', 'example', 'std'.*ending, example_s"),
        ("short_row.csv", "line 3 has 5 cells under 6 headings"),
    ],
)
def test_files_that_are_refused(cases, name, message):
    with pytest.raises(UserError, match=message):
        read_corpus(cases / name)


def test_a_tagged_copy_of_dev(cases):
    held_out = HeldOut([read_corpus(cases / "dev.json")])
    rows = read_corpus(cases / "leak_wsd_tags.csv").rows
    assert [held_out.original_of(row) for row in rows] == [f"{cases / 'dev.json'} row 0"] * 4


def test_files_with_one_warning(cases, cli):
    assert "'rating'" in cli("validate", cases / "rating_heading.csv").err
    printed = cli("validate", cases / "population_sd.json")
    assert printed.out == "valid: 4 labelled rows, 1 homonyms, 1 warnings\n"
    stored = as_table(read_corpus(cases / "population_sd.json"))["stdev"][0]
    assert stored == pytest.approx(0.547723, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "gold"),
    [
        ("preds.jsonl", "gold_no_id.csv"),
        ("preds_blank_last_line.jsonl", "dev.json"),
        ("preds_float_ids.jsonl", "dev.json"),
    ],
)
def test_scores(cases, cli, name, gold):
    printed = cli("score", cases / name, "--gold", cases / gold, "--json")
    found = json.loads(printed.out)
    assert [found[key] for key in ("spearman", "accuracy")] == pytest.approx([0.8, 0.75])
    assert ("the official scorer wants" in printed.err) == (name != "preds.jsonl")
