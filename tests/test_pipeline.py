"""The pipeline as users run it, through real DVC."""

import json
import re
import shutil
import subprocess

from flows.graph import Pipeline
from ruamel.yaml import YAML

from tests.support import ROOT, missing, sample_rows
from tests.workspaces import stages_run

WEIGHTS = "data/models/dynaord/weights.safetensors"


def test_a_second_repro_runs_nothing(workspace):
    assert stages_run(workspace.run("dvc", "repro")) == []
    assert workspace.git("status", "--porcelain") == ""
    metrics = workspace.json("reports/metrics/dynaord.json")
    assert {split: set(scores) for split, scores in metrics.items()} == {
        split: {"spearman", "accuracy", "combined"} for split in ("dev", "test")
    }
    assert "Sample scores mean nothing" in (workspace / "reports/index.html").read_text()


def test_no_story_is_committed_with_the_results(finished):
    sentences = [
        row["sentence"] for split in ("dev", "test") for row in sample_rows(split).values()
    ]
    for path in finished.git("ls-files", "reports", "dvc.lock").splitlines():
        assert not any(sentence in (finished / path).read_text() for sentence in sentences), path


def test_an_experiment_retrains_dynaord_alone_and_can_be_compared(workspace):
    before = (workspace / WEIGHTS).read_bytes()
    done = workspace.run("dvc", "exp", "run", "--name", "lower", "-S", "loss.alpha_T=0.6")
    assert (workspace / WEIGHTS).read_bytes() != before
    ran = {re.sub(r"_(dev|test)@dynaord", "", name) for name in stages_run(done)}
    assert ran == {"check", "train_dynaord@dynaord", "predict", "score", "calibrate", "report"}

    shown = workspace.run("dvc", "exp", "show", "--csv").stdout.partition("\n")[0].split(",")
    assert "dynaord.combined" in shown
    assert not [column for column in shown if "test" in column and "combined" in column]
    assert "dynaord.spearman" in workspace.run("dvc", "metrics", "diff", "--all").stdout
    assert "dev_combined" in workspace.run("dvc", "plots", "diff", "--json").stdout

    workspace.git("checkout", ".")
    found = json.loads(workspace.run("ambistory", "changes", "lower", "--json").stdout)
    assert found["parameters"] == [["loss.alpha_T", 0.7, 0.6]]
    changes = {change["name"]: change for change in found["changes"]}
    assert changes["constant"]["verdict"] == "unchanged"
    assert changes["dynaord"]["verdict"] == "within noise"
    assert changes["dynaord"]["difference"]["low"] is not None
    assert found["stale"] == []


def test_temp_and_queued_experiments_agree_and_leave_the_workspace_alone(workspace):
    command = ("dvc", "exp", "run", "-S", "loss.alpha_T=0.5", "train_dynaord@dynaord", "--name")
    assert stages_run(workspace.run(*command, "temp", "--temp")) == ["train_dynaord@dynaord"]
    workspace.run(*command, "queued", "--queue")
    try:
        workspace.run("dvc", "exp", "run", "--run-all")
    finally:
        workspace.run("dvc", "queue", "stop")
    refs = workspace.git("for-each-ref", "--format=%(refname)", "refs/exps/??/*/*").split()
    runs = [workspace.git("show", f"{ref}:reports/runs/dynaord/run.json") for ref in refs]
    assert [json.loads(run)["settings"]["loss"]["alpha_T"] for run in runs] == [0.5, 0.5]
    assert workspace.git("status", "--porcelain") == ""


def test_a_bad_parameter_stops_everything_without_a_traceback(workspace):
    done = workspace.run("dvc", "exp", "run", "-S", "loss.alpha_T=abc", ok=False)
    assert stages_run(done) == ["check"]
    assert "loss.alpha_T" in done.stderr
    assert "Traceback" not in done.stderr


def test_update_on_a_fresh_clone_runs_only_what_is_stale(finished, tmp_path):
    clone = finished.clone(tmp_path / "clone")
    clone.append("docs/systems.md", "\nMore.\n")
    clone.append("stages/html/templates/summary.md", "A new line.\n")
    clone.append("stages/score.py", "# A comment.\n")
    ran = {name.partition("_")[0] for name in stages_run(clone.run("ambistory", "update"))}
    assert ran == {"fetch", "prepare", "score", "report"}
    assert (clone / "reports/summary.md").read_text().endswith("A new line.\n")
    for page in ("reports/index.html", "reports/explorer.html"):
        assert (clone / page).read_bytes() == (finished / page).read_bytes()
    missing_model = clone.run(
        "ambistory", "rate", "data/sample/dev.json", "--system", "dynaord", ok=False
    )
    assert "dvc repro score_dev@dynaord" in missing_model.stderr

    clone.set(seed=7)
    ran = stages_run(clone.run("ambistory", "update"))
    assert ran.index("freeze_dynaord@dynaord") < ran.index("train_dynaord@dynaord")
    assert "train_constant@constant" not in ran
    assert clone.json("reports/runs/dynaord/run.json")["seed"] == 7


def test_a_pull_request_that_makes_results_stale_is_named_and_still_compared(finished, tmp_path):
    clone = finished.clone(tmp_path / "clone")
    clone.git("switch", "--create", "proposal")
    clone.append("docs/systems.md", "\nMore.\n")
    assert "stale" not in clone.run("ambistory", "changes", "--check").stdout
    clone.set(**{"loss.beta_T": 0.5})
    done = clone.run("ambistory", "changes", "--check", ok=False)
    assert "results stale:** dynaord, report." in done.stdout
    assert "dev scores are out of date: dynaord, dynaord_calibrated." in done.stdout
    assert "| loss.beta_T | 0.4 | 0.5 |" in done.stdout
    assert "| dynaord |" in done.stdout

    clone.run("dvc", "repro", "score_dev@dynaord")
    found = json.loads(clone.run("ambistory", "changes", "--json").stdout)
    assert found["stale"] == ["dynaord", "report"]
    assert found["stale_on_dev"] == ["dynaord_calibrated"]


def test_extra_training_files_are_tracked(workspace):
    (workspace / "my stories.csv").write_text(
        "homonym,judged_meaning,sentence,average\nyard,a,A yard.,4"
    )
    workspace.set(**{"data.extra_train": ["my stories.csv"]})
    ran = stages_run(workspace.run("dvc", "repro", "prepare"))
    assert ran == ["extra@my stories.csv", "prepare"]
    assert Pipeline(workspace.root).is_stale("train_constant@constant")
    workspace.append("my stories.csv", "\nyard,b,A yard.,9")
    assert "line 3" in workspace.run("dvc", "repro", "prepare", ok=False).stderr


def test_a_system_added_by_the_guide_runs_in_every_profile(workspace):
    guide = (ROOT / "docs/adding-a-system.md").read_text()
    blocks = dict(re.findall(r"```\w+\n# ([\w./]+)[^\n]*\n(.*?)```", guide, re.DOTALL))
    (workspace / "stages/systems/overlap.py").write_text(blocks["stages/systems/overlap.py"])
    workspace.append("dvc.yaml", "\n" + blocks["dvc.yaml"])
    added = YAML(typ="safe").load(blocks["params.yaml"])
    workspace.set(**{f"{part}.overlap": added[part]["overlap"] for part in ("families", "systems")})
    ran = stages_run(workspace.run("dvc", "repro"))
    assert [name for name in ran if "@" in name and "overlap" not in name] == []
    assert "| overlap | **" in (workspace / "reports/summary.md").read_text()
    rated = workspace.run("ambistory", "rate", "data/sample/dev.json", "--system", "overlap")
    assert rated.stdout == (workspace / "reports/predictions/overlap/dev.jsonl").read_text()
    for profile in ("paper", "cpu"):
        workspace.set(profile=profile)
        workspace.run("dvc", "repro", "train_overlap@overlap")
        assert workspace.json("reports/runs/overlap/run.json")["profile"] == profile


def test_init_refuses_a_folder_that_holds_something(workspace):
    assert "not an empty folder" in workspace.run("ambistory", "init", ".", ok=False).stderr


def test_the_github_workflow_is_valid():
    if not shutil.which("actionlint"):
        missing("actionlint")
    done = subprocess.run(["actionlint", *ROOT.glob(".github/workflows/*")], capture_output=True)
    assert done.returncode == 0, done.stdout
