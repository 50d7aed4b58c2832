"""The pipeline as users run it, through real DVC."""

import hashlib
import json
import re
import shlex
import shutil

import torch

from tests.support import ROOT, redacted_test, sample_rows
from tests.workspaces import follow_guide, stages_run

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
    assert ran == {f"{step}@dynaord" for step in ("train_dynaord", "record_dynaord", "reseed")} | {
        "predict",
        "score",
        "calibrate",
        "report",
    }

    shown = workspace.run("dvc", "exp", "show", "--csv").stdout.partition("\n")[0].split(",")
    assert "dynaord.combined" in shown
    assert not [column for column in shown if "test" in column and "combined" in column]
    (documented,) = re.findall(
        r"^dvc exp show .*", (ROOT / "docs/pipeline.md").read_text(), re.MULTILINE
    )
    table = workspace.run(*shlex.split(documented), COLUMNS="200").stdout
    assert all(word in table for word in ("lower", "loss.alpha_T", "dynaord.combined"))
    assert max(map(len, table.splitlines())) <= 100
    assert "loss.alpha_T" in workspace.run("dvc", "params", "diff").stdout
    assert "dynaord.spearman" in workspace.run("dvc", "metrics", "diff", "--all").stdout
    assert "dev_combined" in workspace.run("dvc", "plots", "diff", "--json").stdout

    workspace.git("checkout", ".")
    found = json.loads(workspace.run("ambistory", "changes", "lower", "--json").stdout)
    assert found["parameters"] == [["loss.alpha_T", 0.7, 0.6]]
    changes = {change["name"]: change for change in found["changes"]}
    assert changes["constant"]["verdict"] == "not rerun"
    assert changes["dynaord"]["verdict"] == "within noise"
    assert changes["dynaord"]["difference"]["low"] is not None
    assert found["stale"] == []


def test_temp_and_queued_experiments_agree_and_leave_the_workspace_alone(quick):
    command = ("dvc", "exp", "run", "-S", "systems.noisy.noise=0.1", "score_dev@noisy", "--name")
    assert "train_noisy@noisy" in stages_run(quick.run(*command, "temp", "--temp"))
    quick.run(*command, "queued", "--queue")
    try:
        quick.run("dvc", "exp", "run", "--run-all")
    finally:
        quick.run("dvc", "queue", "stop")
    refs = quick.git("for-each-ref", "--format=%(refname)", "refs/exps/??/*/*").split()
    runs = [quick.git("show", f"{ref}:reports/runs/noisy/run.json") for ref in refs]
    assert [json.loads(run)["settings"]["noise"] for run in runs] == [0.1, 0.1]
    assert quick.git("status", "--porcelain") == ""


def test_a_bad_parameter_stops_everything_without_a_traceback(workspace):
    done = workspace.run("dvc", "exp", "run", "-S", "loss.alpha_T=abc", ok=False)
    assert stages_run(done) == []
    assert "loss.alpha_T" in done.stderr
    assert "Traceback" not in done.stderr


def test_other_test_labels_give_the_same_weights(workspace):
    before = (workspace / WEIGHTS).read_bytes()
    flipped = {"choices": [1, 1, 2, 1, 1], "average": 1.2, "stdev": 0.447}
    text = json.dumps({i: row | flipped for i, row in sample_rows("test").items()})
    (workspace / "data/sample/test.json").write_text(text)
    workspace.set(**{"data.sha256.test": hashlib.sha256(text.encode()).hexdigest()})
    ran = stages_run(workspace.run("dvc", "repro", "--force", "train_dynaord@dynaord"))
    assert ran.index("validate") < ran.index("freeze_dynaord@dynaord") < len(ran) - 1
    assert (workspace / WEIGHTS).read_bytes() == before


def test_a_model_whose_checkpoint_folder_has_new_weights_is_refused(workspace, tiny):
    shutil.copytree(tiny, workspace / "mine")
    weights = torch.load(workspace / "mine/pytorch_model.bin")
    torch.save(
        {name: -value for name, value in weights.items()}, workspace / "mine/pytorch_model.bin"
    )
    record = workspace.json("data/models/dynaord/model.json")
    record["plan"]["settings"]["encoder"]["checkpoint"] = "mine"  # as if it had always been there
    (workspace / "data/models/dynaord/model.json").write_text(json.dumps(record))
    workspace.set(**{"profiles.demo.dynaord.encoder.checkpoint": "mine"})
    assert "mine has changed" in workspace.refusal("submit", "--system", "dynaord")


def test_rate_reads_a_users_csv_and_says_when_it_shortens(workspace):
    (workspace / "mine.csv").write_text(
        f"id,homonym,judged_meaning,precontext,sentence\nb,bat,a club,,A bat.\n"
        f"a,bat,an animal,{'Long ago. ' * 400},A bat.\n"
    )
    done = workspace.run("ambistory", "rate", "mine.csv", "--system", "dynaord_calibrated")
    rows = list(map(json.loads, done.stdout.splitlines()))
    assert [row["id"] for row in rows] == ["b", "a"]
    assert all(1 <= row["prediction"] <= 5 for row in rows)
    assert done.stderr.count("shortened the story of 'bat'") == 1


def test_submit_works_from_the_redacted_test_file(quick, cli):
    (quick / "redacted.json").write_text(redacted_test())
    quick.run("ambistory", "submit", "--system", "noisy_calibrated", "--test", "redacted.json")
    printed = cli(
        "score", quick / "submission.zip", "--gold", quick / "data/raw/test.json", "--json"
    )
    assert (
        json.loads(printed.out).items()
        >= quick.json("reports/metrics/noisy_calibrated.json")["test"].items()
    )
    assert not printed.err


def test_a_system_added_by_the_guide_runs(quick):
    follow_guide(quick, ROOT / "docs/adding-a-system.md")
    ran = stages_run(quick.run("dvc", "repro"))
    assert [name for name in ran if "@" in name and "overlap" not in name] == []
    assert "| overlap | **" in quick.text("reports/summary.md")
    rated = quick.run("ambistory", "rate", "data/sample/dev.json", "--system", "overlap")
    assert rated.stdout == quick.text("reports/predictions/overlap/dev.jsonl")
    quick.set(profile="paper")
    quick.run("dvc", "repro", "score_dev@overlap")
    assert quick.json("reports/runs/overlap/run.json")["profile"] == "paper"
