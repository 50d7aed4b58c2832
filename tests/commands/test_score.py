import csv
import json
import zipfile

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stages.core.errors import UserError
from stages.inputs.gold import read_gold
from stages.inputs.predictions import read_predictions
from tests.support import SAMPLE, sample_rows

GOLD = SAMPLE / "dev.json"
VALUES = [1 + (i * 7 % 30) / 8 for i in range(30)]
ROWS = [{"id": str(i), "prediction": value} for i, value in enumerate(VALUES)]
FRAME = pd.DataFrame(ROWS[::-1])


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def changed(**fields):
    return lines([*ROWS[:4], ROWS[4] | fields, *ROWS[5:]])


FORMS = {
    "JSON Lines": (lines(ROWS[::-1]), ""),
    "text values": (changed(prediction=str(VALUES[4])), "numbers, not text"),
    "byte order mark": ("\ufeff" + lines(ROWS), "byte order mark"),
    "a blank line": (lines(ROWS) + "\n", "no blank line, and line 31 is one"),
    "a float id": (changed(id=4.0), 'ids such as "4", not 4.0'),
    "a padded id": (changed(id=" 4"), 'ids such as "4"'),
    "capitals": (lines(ROWS).replace('"id"', '"ID"', 1), 'the key "id", not "ID"'),
    "array": (json.dumps(ROWS, indent=1), "JSON Lines, not JSON"),
    "mapping": (json.dumps(dict(enumerate(VALUES))), "JSON Lines, not JSON"),
    "pandas JSON": (FRAME.to_json(), "JSON Lines, not JSON"),
    "pandas CSV with its index": (FRAME.to_csv(), "not CSV"),
    "float ids": (FRAME.astype(float).to_csv(index=False), "not CSV"),
    "tabs": (FRAME.to_csv(sep="\t", index=False), "not CSV"),
    "European spreadsheet": (
        "\ufeffsep=;\r\n" + FRAME.to_csv(sep=";", decimal=",", index=False).title() + ";\r\n",
        "not CSV",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_values(form, tmp_path, capsys):
    text, warning = FORMS[form]
    (tmp_path / "p").write_text(text)
    assert read_predictions(tmp_path / "p", read_gold(GOLD)) == VALUES
    warned = capsys.readouterr().err
    assert warning in warned if warning else not warned


@pytest.mark.parametrize("member", ["predictions.jsonl", "out/predictions.jsonl"])
def test_a_codabench_zip(member, tmp_path, capsys):
    with zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        archive.writestr(member, lines(ROWS))
        archive.writestr("__MACOSX/._predictions.jsonl", "\0")
    assert read_predictions(tmp_path / "p.zip", read_gold(GOLD)) == VALUES
    assert ("at the root of the zip" in capsys.readouterr().err) == ("/" in member)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    values=st.lists(st.floats(-9, 9), min_size=30, max_size=30), order=st.permutations(range(30))
)
def test_values_are_matched_by_id_and_read_exactly(tmp_path, values, order):
    frame = pd.DataFrame({"id": order, "prediction": [values[i] for i in order]})
    for text in (frame.to_csv(), lines(frame.to_dict("records"))):
        (tmp_path / "p").write_text(text)
        assert read_predictions(tmp_path / "p", read_gold(GOLD)) == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(ROWS[2:]), "2 of 30 ids are missing: 0, 1"),
        (changed(id="3"), r"repeated: 3 \(line 4, line 5\)"),
        (changed(id="x"), r"unknown: x \(line 5\)"),
        (changed(sample_id="1"), "sample_id of another row: line 5"),
        *[
            (changed(prediction=value), r"not finite numbers: .* \(line 5\)")
            for value in (None, True, float("nan"), "inf", "high", [3], "1e999", "")
        ],
        ("prediction\n" + "3\n" * 30, "header row"),
        (FRAME.set_index("id").rename_axis(None).to_csv(), "never matched by position"),
        ("id,prediction\n0,3,5\n", "line 2 has 3 cells"),
        (lines({"id": i, "prediction": 3} for i in range(930)), "wrong split.*size of test"),
    ],
    ids=lambda value: value[-25:],
)
def test_faults_are_refused_with_their_lines(text, message, tmp_path, cli):
    (tmp_path / "p").write_text(text)
    with pytest.raises(UserError, match=message):
        cli("score", tmp_path / "p", "--gold", GOLD)


@pytest.mark.parametrize("dropped", [[], ["choices"], ["average", "stdev"], ["sample_id"]])
def test_gold_that_is_valid_can_be_scored_against(dropped, tmp_path, cli):
    frame = pd.DataFrame(sample_rows("dev").values()).drop(columns=dropped)
    frame.to_csv(tmp_path / "gold.csv", index=False)
    assert cli("validate", tmp_path / "gold.csv").out.startswith("valid: 30 labelled")
    found, expected = read_gold(tmp_path / "gold.csv"), read_gold(GOLD)
    assert found.ids == expected.ids
    assert sum(found.labels, ()) == pytest.approx(sum(expected.labels, ()), abs=1e-3)


def test_a_file_compared_with_itself_gives_0(tmp_path, cli):
    (tmp_path / "a").write_text(lines(ROWS))
    (tmp_path / "flat").write_text(lines(row | {"prediction": 4} for row in ROWS))
    perfect = [{"id": i, "prediction": row["average"]} for i, row in sample_rows("dev").items()]
    (tmp_path / "best").write_text(lines(perfect))

    def compare(other):
        return json.loads(
            cli("compare", tmp_path / "a", tmp_path / other, "--gold", GOLD, "--json").out
        )

    same, undefined = (
        {"difference": 0, "low": 0, "high": 0, "p": 1},
        dict.fromkeys(["difference", "low", "high", "p"]),
    )
    seeds = {"seeds": 1, "scope": "at one seed", "covers_seeds": False, "seed_sd": None}
    assert compare("a") == same | dict.fromkeys(["spearman", "accuracy", "combined"], same) | seeds
    assert compare("flat")["combined"] == compare("flat")["spearman"] == undefined
    assert compare("flat")["accuracy"]["difference"] is not None
    assert compare("best")["p"] < 0.05
    assert 0 < compare("best")["low"] < compare("best")["difference"] < compare("best")["high"]


EXPECTED_MESSAGES = {
    "int_ids_out_of_range_dev.jsonl": "12 values lie outside 1-5",
    "pred_key_dev.jsonl": 'the official scorer wants the key "prediction"',
    "sample_id_key_dev.jsonl": 'the key "id"',
    "python_none_dev.jsonl": "99 lines are not JSON:\n  line 69",
    "repeated_ids_dev.jsonl": r"19 ids are repeated: 0 .*\n  \d+ of 588 ids are missing: \d+",
    "cut_short_dev.jsonl": "110 of 588 ids are missing",
}


@pytest.mark.parametrize("position", range(11))
def test_participants_files(position, shared, cli):
    table = (shared / "predictions" / "expected.tsv").read_text().splitlines()
    rows = list(csv.DictReader(table, delimiter="\t"))
    assert len(rows) == 11
    row = rows[position]
    gold, message = (
        shared / "ambistory" / f"{row['split']}.json",
        EXPECTED_MESSAGES.get(row["file"]),
    )
    arguments = ("score", shared / "predictions" / row["file"], "--gold", gold, "--json")
    if row["what must happen"].startswith("refused"):
        with pytest.raises(UserError, match=message):
            cli(*arguments)
        return
    printed = cli(*arguments)
    scores = json.loads(printed.out)
    assert f"{scores['accuracy']:.4f}" == row["accuracy"]
    if row["spearman"] == "undefined":
        assert (scores["spearman"], scores["combined"]) == (None, None)
    else:
        assert f"{scores['spearman']:.4f}" == row["spearman"]
    assert message in printed.err if message else not printed.err


def test_the_organisers_gold_files(shared, cli):
    file, folder = shared / "predictions" / "pred_key_dev.jsonl", shared / "ambistory"
    solution, corpus = folder / "dev_solution.jsonl", folder / "dev.json"
    plain, full = (
        json.loads(cli("score", file, "--gold", g, "--json").out) for g in (solution, corpus)
    )
    assert plain == full | {"intervals": {}}
    assert all(low < full[metric] < high for metric, (low, high) in full["intervals"].items())
    assert len(full["intervals"]) == 3
    with pytest.raises(UserError, match="no homonyms"):
        cli("compare", file, file, "--gold", solution)
    with pytest.raises(UserError, match="redacted"):
        cli("score", file, "--gold", folder / "test_(redacted).json")


def test_a_tiny_p_value_is_not_printed_as_zero(shared, cli):
    files = [
        shared / "predictions" / name
        for name in ("flan_t5_xl_test.jsonl", "ualberta_ensemble_test.jsonl")
    ]
    said = cli("compare", *files, "--gold", shared / "ambistory/test.json").out
    assert "p < 0.001: B is better at one seed" in said
    assert "p = 0.000" not in said
