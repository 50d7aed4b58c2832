"""Long runs, through real DVC."""

import json
import shutil

import ambistory
import pytest

from flows.long import make_ordinary
from stages.report import __main__ as report
from stages.runs.run import resolve
from stages.systems.store import system_class
from stages.workspace.settings import editing_params, read_params
from tests.support import ROOT, departures_of, ratings_in
from tests.workspaces import costly, stages_run, status

pytestmark = pytest.mark.slow


def test_the_shipped_long_runs_depart_from_their_papers_only_where_they_must():
    assert set(departures_of("dynaord_full", "cpu", "bf16")) == {"encoder.checkpoint", "precision"}
    assert departures_of("ser_distilbert_full", "demo") == {"training.epochs": (12, 100)}
    assert set(departures_of("dxa_distilbert_full", "cpu")) == {
        "pretraining.epochs",
        "training.epochs",
    }


@pytest.mark.parametrize(("parent", "primed"), [("flan", True), ("flan_alone", False)])
def test_a_long_run_has_a_first_phase_only_if_its_settings_do(tmp_path, parent, primed):
    shutil.copy(ROOT / "params.yaml", tmp_path)
    with editing_params(tmp_path) as params:
        params["long"]["slow"] = {"extends": parent}
    make_ordinary(tmp_path, resolve(read_params(tmp_path), "slow", system_class))
    params = read_params(tmp_path)
    assert ("slow" in params["primed"]) == primed
    assert "slow" in params["families"]["flan"]


def test_a_long_run_is_a_row_that_only_its_command_trains(quick, tmp_path):
    quick.set(long={"slow": {"extends": "noisy", "noise": 0.2}})
    assert "commit params.yaml" in quick.refusal("long")
    assert stages_run(quick.run("dvc", "repro")) == ["report"]
    assert "Not run yet: slow" in quick.text("reports/index.html")
    quick.commit()
    assert "fast is not under `long`" in quick.refusal("long", "fast")

    assert "fitting seed" in quick.run("ambistory", "long").stderr
    assert not (quick / "reports/predictions/slow/test.jsonl").exists()
    assert "fitting seed" not in quick.run("ambistory", "long", "slow", "--test").stderr
    assert quick.json("reports/metrics/slow.json")["test"]["combined"] is not None
    assert "slow-" in quick.run("dvc", "exp", "list").stdout
    assert stages_run(quick.run("dvc", "repro")) == ["report"]
    quick.commit()

    clone = quick.clone(tmp_path / "clone")
    assert "fitting seed" not in clone.run("ambistory", "update").stdout
    assert clone.run("ambistory", "long", "--test").stdout == "slow is up to date\n"
    assert "| slow | **" in clone.text("reports/summary.md")
    assert clone.git("status", "--porcelain") == ""

    clone.set(**{"long.slow.noise": 0.3})
    clone.run("ambistory", "update")
    assert "| slow |" not in clone.text("reports/summary.md")
    assert "so left out:</b> slow" in clone.text("reports/index.html")
    changed = json.loads(clone.run("ambistory", "changes", "--check", "--json").stdout)
    assert (changed["stale_long_runs"], changed["already_stale"]) == (["slow"], [])
    with pytest.raises(ambistory.UserError, match=r"slow is stale on dev \(noise was 0.2"):
        ambistory.Workspace(clone.root).predictions("slow")

    # Other data makes it stale at once, before any stage has run again.
    clone.git("checkout", ".")
    clone.set(**{"data.sha256.train": "0" * 64})
    assert json.loads(clone.run("ambistory", "changes", "--json").stdout)["stale_long_runs"]

    assert "still used by slow" in quick.refusal("remove", "noisy")
    predictions = quick.text("reports/predictions/slow/dev.jsonl")
    block = quick.params()["long"]["slow"]
    quick.set(long={}, **{"systems.slow": block, "families.noisy": ["noisy", "slow"]})
    assert "fitting seed" not in quick.run("dvc", "repro", "score_dev@slow").stdout
    assert not (quick / "reports/runs/slow/lock.json").exists()
    rated = quick.run("ambistory", "rate", "data/sample/dev.json", "--system", "slow")
    assert rated.stdout == predictions

    clone.git("checkout", ".")
    clone.run("ambistory", "remove", "slow")
    assert not list((clone / "reports").rglob("slow*"))


def test_a_long_run_is_combined_calibrated_and_packed_like_any_row(every_kind, tmp_path):
    workspace = every_kind.copy(tmp_path / "workspace")
    workspace.run("ambistory", "combine", "both", "constant", "slow", "--calibrate")
    assert costly(workspace.run("ambistory", "update")) == []
    workspace.commit()
    assert "fitting seed" not in workspace.run("ambistory", "long", "--test").stderr
    assert costly(workspace.run("ambistory", "update")) == []
    workspace.run("ambistory", "pack", tmp_path / "pack", "--system", "both_calibrated")
    rated = workspace.run("ambistory", "rate", "data/raw/test.json", "--model", tmp_path / "pack")
    expected = workspace.text("reports/predictions/both_calibrated/test.jsonl")
    assert ratings_in(rated.stdout) == pytest.approx(ratings_in(expected), abs=1e-5)

    workspace.set(**{"long.slow.noise": 0.3})
    assert status(workspace)["both"]["reasons"] == ["it is made from slow"]
    assert "ambistory long slow --model" in workspace.refusal("pack", "out", "--system", "both")


def test_the_report_sets_a_long_run_beside_its_paper(workspace, tiny, monkeypatch):
    encoder = {"checkpoint": tiny, "layers": 2}
    block = {"extends": "dynaord", "profile": "paper", "encoder": encoder}
    workspace.set(long={"dynaord_full": block | {"training": {"epochs": 1}}})
    workspace.commit()
    workspace.run("ambistory", "long", "--test")
    assert workspace.json("reports/runs/dynaord_full/run.json")["profile"] == "paper"
    monkeypatch.chdir(workspace.root)
    monkeypatch.setattr("stages.workspace.snapshot.Snapshot.is_sample", False)
    report.main()
    table = workspace.text("reports/index.html").split('id="long-runs"')[1].split("</table>")[0]
    for said in ("0.733", "test: <span", "training.epochs: 1, not 10", "fp32, not fp16"):
        assert said in table
    assert "learning_rate" not in table
