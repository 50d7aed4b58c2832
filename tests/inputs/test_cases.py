"""Small files in the shapes that participants and common tools produce."""

import json

import pandas as pd
import pytest

from stages import api
from stages.core.errors import UserError
from stages.inputs.copies import HeldOut
from stages.inputs.corpus import read_corpus
from stages.inputs.table import as_table
from stages.prepare import without_repeats
from tests.support import ROOT, lines, make_system, sample, sample_rows, save, shipped_params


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
    rows = [{"id": row.id, **vars(row.story)} for row in read_corpus(cases / name).rows]
    assert [row[field] for row in rows] == values


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("leak_extra.csv", "'background'.*precontext"),
        ("keyed_with_id.json", "'0'.*'a7'"),
        ("other_headings.csv", "'background', 'story_ending', 'example', 'std'.*ending, example_s"),
        ("not_stories.json", "It has 'colour', 'shelves'$"),
        ("short_row.csv", "line 3 has 5 cells under 6 headings"),
    ],
)
def test_files_that_are_refused(cases, name, message):
    with pytest.raises(UserError, match=message):
        read_corpus(cases / name)


def test_a_tagged_copy_of_dev(cases):
    held_out = HeldOut([read_corpus(cases / "dev.json")])
    rows = read_corpus(cases / "leak_wsd_tags.csv").rows
    assert [held_out.original_of(row.story) for row in rows] == [f"{cases / 'dev.json'} row 0"] * 4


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


@pytest.mark.parametrize("family", ["rival", "flan", "judge"])
def test_a_capital_in_one_row_changes_no_rating(cases, family, tiny, tiny_of, scratch, capsys):
    if family == "judge":
        system = make_system(family, prompts=[str(ROOT / "prompts/either.txt")])
    else:
        system = make_system(family, tiny_of("flan") if family == "flan" else tiny)
    save(system, scratch / "model", system.fit(sample("train", 12), sample("dev", 6)))
    model = api.load(scratch / "model")
    together = model.rate(cases / "pair.csv")
    assert model.rate(cases / "pair_case.csv") == together
    assert "rated alone" not in capsys.readouterr().err
    assert model.rate([read_corpus(cases / "pair.csv").raw.rows[0].fields]) != together[:1]
    assert "1 of 1 rows were rated alone" in capsys.readouterr().err


def test_rows_of_train_are_not_added_again(cases, capsys):
    train, extra = (
        as_table(read_corpus(cases / name))
        for name in ("two_train_rows.json", "extra_repeats_train.json")
    )
    assert list(without_repeats("mine", extra, train)["homonym"]) == ["crane"]
    assert "mine: 2 of its 3 rows are in train" in capsys.readouterr().err
    retyped = extra.assign(sentence=extra["sentence"].str.upper().str.rstrip("."))
    twice = pd.concat([extra, retyped], ignore_index=True)
    assert list(without_repeats("mine", twice, train)["sentence"]) == ["One crane rose slowly."]


def test_the_advice_for_keys_and_ids_that_disagree_works(cases):
    with pytest.raises(UserError, match="make each row's `id` its key, or delete the `id` fields"):
        read_corpus(cases / "merged_some_ids.json")
    rows = json.loads((cases / "merged_some_ids.json").read_bytes())
    as_keys = {key: row | {"id": key} for key, row in rows.items()}
    deleted = {key: {f: v for f, v in row.items() if f != "id"} for key, row in rows.items()}
    for mended in (as_keys, deleted):
        assert [row.id for row in read_corpus(mended).rows] == ["0", "made-0"]


def test_the_gold_means_are_no_predictions(shared, quick, cli, tmp_path):
    gold = shared / "ambistory/dev.json"
    means = {i: round(row["average"], 1) for i, row in json.loads(gold.read_bytes()).items()}
    (tmp_path / "means.jsonl").write_text(lines(means))
    assert (
        "look like the human ratings" in cli("score", tmp_path / "means.jsonl", "--gold", gold).err
    )
    theirs = shared / "predictions/outside/gpt4o/dev.jsonl"
    assert "human ratings" not in cli("score", theirs, "--gold", gold).err
    quick.set(
        **{"data.source": str(gold.parent), "data.sha256": shipped_params()["data"]["sha256"]}
    )
    assert "would publish them" in quick.refusal("add", "top", "--dev", tmp_path / "means.jsonl")
    assert not list(quick.root.glob("data/imported/top/*"))


def test_huge_numbers_are_refused_and_the_largest_leave_the_report_whole(quick):
    for name, value in (("huge", 1e308), ("large", 1e6)):
        ratings = {i: value * (-1) ** int(i) for i in sample_rows("dev")}
        (quick / f"{name}.jsonl").write_text(lines(ratings))
    assert "beyond ±1,000,000" in quick.refusal("add", "huge", "--dev", "huge.jsonl")
    quick.run("ambistory", "add", "large", "--dev", "large.jsonl")
    combine = ("combine", "mix", "noisy", "large", "--calibrate", "--weights")
    assert "1000000" in quick.refusal(*combine, "1e308,1e308")
    quick.run("ambistory", *combine, "1e6,1e6")
    assert "RuntimeWarning" not in quick.run("ambistory", "update").stderr
    assert quick.json("reports/runs/mix/run.json")["weights"] == {"noisy": 0.5, "large": 0.5}


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_too_many_columns_are_refused(kind, tmp_path):
    row = {"homonym": "a", "judged_meaning": "b", "sentence": "a"} | dict.fromkeys(
        map(str, range(998)), 1
    )
    options = {"csv": {"index": False}, "json": {"orient": "records"}, "parquet": {}}[kind]
    frame, file = pd.DataFrame([row]), tmp_path / f"wide.{kind}"
    getattr(frame, f"to_{kind}")(file, **options)
    with pytest.raises(UserError, match="limit of 1,000 columns"):
        read_corpus(file)
    getattr(frame.iloc[:, :-1], f"to_{kind}")(file, **options)
    assert len(read_corpus(file).rows) == 1


def test_a_spreadsheets_empty_columns_do_not_count(tmp_path):
    empty = "," * 16_000
    (tmp_path / "rows.csv").write_text(f"homonym,judged_meaning,sentence{empty}\na,b,a{empty}\n")
    assert len(read_corpus(tmp_path / "rows.csv").rows) == 1
