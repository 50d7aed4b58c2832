import json

import ambistory
import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from tests.support import RELEASED, ROOT, SAMPLE, lines, ratings_in, sample_rows

GOLD = SAMPLE / "dev.json"
VALUES = {str(i): 1 + (i * 7 % 30) / 8 for i in range(30)}
ROW = {"homonym": "bat", "judged_meaning": "a club", "sentence": "A bat."}


def test_every_form_of_input_gives_what_the_commands_give(tmp_path, cli):
    (file := tmp_path / "p.jsonl").write_text(lines(VALUES))
    frame = pd.DataFrame({"id": np.arange(30), "prediction": VALUES.values()})[::-1]
    gold = pd.DataFrame.from_dict(sample_rows("dev"), orient="index").sort_values("ending")
    expected = json.loads(cli("score", file, "--gold", GOLD, "--json").out)
    numbered = {int(i): np.float64(value) for i, value in VALUES.items()}
    for predictions in (
        file,
        str(file),
        VALUES,
        numbered,
        frame,
        frame.set_index("id"),
        pd.Series(VALUES),
    ):
        for truth in (GOLD, gold, sample_rows("dev")):
            found = ambistory.evaluate(predictions, truth)
            assert (found.combined, found.n) == (pytest.approx(expected["combined"]), 30)
            assert found.intervals["accuracy"] == pytest.approx(expected["intervals"]["accuracy"])
    perfect = gold["average"]
    compared = ambistory.compare(VALUES, perfect, GOLD)
    assert compared.difference == compared.combined.difference == pytest.approx(1 - found.combined)
    assert (compared.verdict, compared.spearman.p < 0.05) == ("better", True)


@pytest.mark.parametrize(
    "call",
    [
        lambda _: ambistory.evaluate("no such file", GOLD),
        lambda _: ambistory.evaluate(list(VALUES.values()), GOLD),
        lambda _: ambistory.evaluate(VALUES | {"3": float("nan")}, GOLD),
        lambda _: ambistory.evaluate(None, GOLD),
        lambda _: ambistory.evaluate(pd.DataFrame({"prediction": VALUES.values()}), GOLD),
        lambda _: ambistory.load(SAMPLE),
        lambda _: ambistory.load("./no/such/folder"),
        lambda _: ambistory.load(None),
        lambda _: ambistory.Workspace(SAMPLE),
        lambda model: model.rate([]),
        lambda model: model.rate(3),
        lambda model: model.rate(["A bat."]),
        lambda model: model.rate([ROW | {"sentence": None}]),
        lambda model: model.rate([ROW | {"ending": 5}]),
        lambda model: model.rate(pd.DataFrame({"word": ["bat"]})),
    ],
)
def test_bad_input_raises_the_one_exception(call):
    with pytest.raises(ambistory.UserError):
        call(ambistory.load(RELEASED / "models/constant"))


def test_optional_fields_are_optional():
    model, gaps = ambistory.load(RELEASED / "models/dynaord"), [None, np.nan, pd.NA, ""]
    (expected,) = model.rate([ROW])
    assert model.rate(pd.DataFrame([ROW | {"ending": gap} for gap in gaps])) == pytest.approx(
        [expected] * 4, abs=1e-5
    )
    assert model.rate([ROW | {"ending": gap} for gap in gaps]) == pytest.approx(
        [expected] * 4, abs=1e-5
    )


def test_a_workspace_and_its_own_family_from_another_folder(quick, scratch):
    study, expected = (
        ambistory.Workspace(quick.root),
        ratings_in(quick.text("reports/predictions/noisy/dev.jsonl")),
    )
    assert study.load("noisy").rate(GOLD) == expected
    assert ambistory.load(quick / "data/models/noisy").rate(GOLD) == expected
    gold = pd.DataFrame([{"id": i, **row} for i, row in sample_rows("dev").items()])
    assert list(gold.merge(study.predictions("noisy", "dev"), on="id")["prediction"]) == expected
    quick.set(seed=7)
    for call in (lambda: study.load("noisy"), lambda: study.predictions("noisy", "test")):
        with pytest.raises(ambistory.UserError, match="stale"):
            call()
    noisy = study.leaderboard().set_index("system").loc["noisy"]
    assert (noisy["stale"], np.isnan(noisy["dev_combined"])) == ("dev, test", True)


def test_the_notebook_runs(finished, tmp_path):
    workspace = finished.copy(tmp_path / "workspace")
    notebook = nbformat.read(ROOT / "docs/tour.ipynb", 4)
    NotebookClient(notebook, timeout=600).execute(cwd=workspace / "docs")
    outputs = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert all(word in outputs for word in ("dynaord_calibrated", "Evaluation(", "an enclosure"))
