"""Long runs, through real DVC."""

import json
import shutil

import ambistory
import pytest

from flows.long import make_ordinary
from stages import report
from stages.workspace.settings import editing_params, read_params
from tests.support import ROOT, departures_of
from tests.workspaces import stages_run


def test_the_shipped_long_runs_depart_from_their_papers_only_where_they_must():
    assert set(departures_of("dynaord_full", "cpu", "bf16")) == {"encoder.checkpoint", "precision"}
    assert departures_of("ser_distilbert_full", "demo") == {"training.epochs": (12, 100)}
    assert set(departures_of("dxa_distilbert_full", "cpu")) == {
        "pretraining.epochs",
        "training.epochs",
    }


@pytest.mark.parametrize(("parent", "primed"), [("flan", True), ("flan_alone", False)])
def test_a_long_run_has_a_first_phase_only_if_its_settings_do(tmp_path, parent, primed):
    for name in ("params.yaml", "dvc.yaml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "stages", tmp_path / "stages")
    with editing_params(tmp_path) as params:
        params["long"]["slow"] = {"extends": parent}
    make_ordinary(tmp_path, "slow")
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
    with pytest.raises(ambistory.UserError, match="stale: see `ambistory status`"):
        ambistory.Workspace(clone.root).predictions("slow")

    # Other data makes it stale at once, before any stage has run again.
    clone.git("checkout", ".")
    clone.set(**{"data.sha256.train": "0" * 64})
    assert json.loads(clone.run("ambistory", "changes", "--json").stdout)["stale_long_runs"]

    for command in (["combine", "both", "noisy", "slow"], ["pack", "out", "--system", "slow"]):
        assert "move its block from `long`" in quick.refusal(*command)
    assert "still used by slow" in quick.refusal("remove", "noisy")
    predictions = quick.text("reports/predictions/slow/dev.jsonl")
    block = quick.params()["long"]["slow"]
    quick.set(long={}, **{"systems.slow": block, "families.noisy": ["noisy", "slow"]})
    assert "fitting seed" not in quick.run("dvc", "repro", "score_dev@slow").stdout
    assert not (quick / "reports/runs/slow/inputs.json").exists()
    rated = quick.run("ambistory", "rate", "data/sample/dev.json", "--system", "slow")
    assert rated.stdout == predictions

    clone.git("checkout", ".")
    clone.run("ambistory", "remove", "slow")
    assert not list((clone / "reports").rglob("slow*"))


def test_the_report_sets_a_long_run_beside_its_paper(workspace, tiny, monkeypatch):
    encoder = {"checkpoint": tiny, "layers": 2}
    block = {"extends": "dynaord", "profile": "paper", "encoder": encoder}
    workspace.set(long={"dynaord_full": block | {"training": {"epochs": 1}}})
    workspace.commit()
    workspace.run("ambistory", "long", "--test")
    assert workspace.json("reports/runs/dynaord_full/run.json")["profile"] == "paper"
    monkeypatch.chdir(workspace.root)
    monkeypatch.setattr("stages.results.leaderboard.is_sample", lambda _: False)
    report.main()
    table = workspace.text("reports/index.html").split('id="long-runs"')[1].split("</table>")[0]
    for said in ("0.733", "its test interval", "training.epochs: 1, not 10", "fp32, not fp16"):
        assert said in table
    assert "learning_rate" not in table
