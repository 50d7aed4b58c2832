import json
import zipfile

import pytest

from stages.commands.rate import rate_file
from stages.results.changes import changed_scores
from stages.results.snapshot import Snapshot
from stages.results.splits import Split
from tests.support import redacted_test, sample_rows


@pytest.fixture(autouse=True)
def inside(workspace, monkeypatch):
    monkeypatch.chdir(workspace.root)


def test_rate_reads_a_users_csv_and_says_when_it_shortens(workspace, capsys):
    (workspace / "mine.csv").write_text(
        f"id,homonym,judged_meaning,precontext,sentence\nb,bat,a club,,A bat.\n"
        f"a,bat,an animal,{'Long ago. ' * 400},A bat.\n"
    )
    rows = list(map(json.loads, rate_file(workspace / "mine.csv", "dynaord").splitlines()))
    assert [row["id"] for row in rows] == ["b", "a"]
    assert all(1 < row["prediction"] < 5 for row in rows)
    assert capsys.readouterr().err.count("shortened the story of 'bat'") == 1


def test_submit_works_from_the_redacted_test_file(workspace, cli):
    (workspace / "redacted.json").write_text(redacted_test())
    cli("submit", "--system", "dynaord_calibrated", "--test", "redacted.json")
    assert zipfile.ZipFile("submission.zip").namelist() == ["predictions.jsonl"]
    printed = cli("score", "submission.zip", "--gold", "data/raw/test.json", "--json")
    expected = workspace.json("reports/metrics/dynaord_calibrated.json")["test"]
    assert json.loads(printed.out) == pytest.approx(expected | {"n": 30}, abs=1e-3)
    assert not printed.err


def test_export_writes_tables_vector_figures_and_provenance(workspace, cli):
    cli("export", "paper")
    combined = workspace.json("reports/metrics/dynaord.json")["dev"]["combined"]
    table = (workspace / "paper/leaderboard.tex").read_text()
    assert all(
        part in table for part in (r"\toprule", r"dynaord\_calibrated &", f"{combined:.3f} (")
    )
    assert str(combined) in (workspace / "paper/leaderboard.csv").read_text()
    figure = (workspace / "paper/figures/dynaord_loss_weights.pdf").read_bytes()
    assert figure.startswith(b"%PDF")
    assert b"/Subtype /Image" not in figure
    assert workspace.json("paper/provenance.json")["systems"]["dynaord"]["seed"] == 42


def verdict():
    changes = changed_scores(Snapshot("main"), Snapshot(), Split("dev"))
    return next(change.verdict for change in changes if change.name == "dynaord")


def test_verdicts(workspace):
    rows = [{"id": i, "prediction": row["average"]} for i, row in sample_rows("dev").items()]
    (workspace / "reports/predictions/dynaord/dev.jsonl").write_text(
        "\n".join(map(json.dumps, rows))
    )
    assert verdict() == "better"
    run = workspace.json("reports/runs/dynaord/run.json")
    for key in ("data", "profile", "device", "precision"):
        (workspace / "reports/runs/dynaord/run.json").write_text(json.dumps(run | {key: "other"}))
        assert verdict().startswith(f"no verdict: the {key} differ")
