"""The comparison for a pull request, and its check."""

import json
import os
import shutil
import subprocess

import pytest
from ruamel.yaml import YAML

from stages.report.changes import changed_scores
from stages.report.parameters import changed_parameters, parameter_diff
from stages.report.render import fenced
from stages.runs.results import Store
from stages.stats.splits import Split
from stages.workspace.snapshot import Snapshot
from tests.support import ROOT, lines, missing, sample_rows

WORKFLOW = YAML(typ="safe").load(ROOT / ".github/workflows/compare.yml")["jobs"]
PERFECT = lines({i: row["average"] for i, row in sample_rows("dev").items()})


def changes(workspace, *options, ok=True):
    return json.loads(workspace.run("ambistory", "changes", "--json", *options, ok=ok).stdout)


def test_a_stale_main_excuses_only_what_the_branch_left_alone(quick_finished, tmp_path):
    clone = quick_finished.clone(tmp_path / "clone")
    clone.set(seed=7)
    clone.commit()
    clone.git("switch", "--create", "proposal")
    clone.append("README.md", "More.\n")
    found = changes(clone, "--check")
    assert (found["stale"], found["already_stale"]) == ([], ["noisy", "noisy_calibrated", "report"])
    clone.set(**{"systems.noisy.noise": 0.6})
    found = changes(clone, "--check", ok=False)
    assert found["stale"] == ["noisy", "noisy_calibrated", "report"]
    assert found["stale_on_dev"] == ["noisy", "noisy_calibrated"]
    assert {change["verdict"] for change in found["changes"]} == {"not rerun"}
    assert found["markdown"].startswith("**No system was rerun.**")
    assert "- systems.noisy.noise: 0.5\n+ systems.noisy.noise: 0.6\n" in found["markdown"]


def test_an_experiment_beside_an_added_row_needs_its_files_in_git(quick, tmp_path):
    (tmp_path / "dev.jsonl").write_text(PERFECT)
    quick.run("ambistory", "add", "mine", "--dev", tmp_path / "dev.jsonl")
    quick.run("ambistory", "update")
    experiment = ("dvc", "exp", "run", "-S", "systems.noisy.noise=0.6", "score_dev@noisy", "--name")
    quick.run(*experiment, "without")
    said = quick.refusal("changes", "without")
    assert "data/imported/mine" in said
    assert "`git add`" in said
    quick.git("add", "data/imported", "reports")
    quick.run(*experiment, "with")
    assert {"mine", "noisy"} <= {change["name"] for change in changes(quick, "with")["changes"]}


def test_the_workflows_own_prepare_hides_nothing(quick_finished, tmp_path):
    clone = quick_finished.clone(tmp_path / "clone")
    clone.git("switch", "--create", "proposal")
    clone.append("stages/inputs/validation.py", "EDITED = True\n")
    clone.commit()
    files = {name: tmp_path / name for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
    env = {name: str(path) for name, path in files.items()} | {"RUNNER_TEMP": str(tmp_path)}
    if not shutil.which("jq"):
        missing("jq")
    for step in WORKFLOW["compare"]["steps"]:
        if step.get("run", "").startswith(("dvc", "#")):
            clone.run("bash", "-e", "-c", step["run"], BASE="origin/main", **env)
    assert '"report"' in files["GITHUB_OUTPUT"].read_text()


@pytest.mark.parametrize(("stale", "passes"), [("[]", True), ('["a"]', False), ("", False)])
def test_the_check_runs_and_fails_when_the_comparison_did(stale, passes):
    job = WORKFLOW["results-are-current"]
    assert job["if"] == "always()"
    done = subprocess.run(["bash", "-e", "-c", job["steps"][0]["run"]], env={"STALE": stale})
    assert (done.returncode == 0) == passes


@pytest.mark.parametrize("earlier", [True, False])
def test_the_comment_edits_only_its_own(earlier, tmp_path):
    """With a script in place of `gh`, since there is no GitHub to ask."""
    if not shutil.which("jq"):
        missing("jq")
    marked, bot = "<!-- ambistory changes -->\nOld.", {"login": "github-actions[bot]"}
    comments = [{"url": "ours", "user": bot, "body": marked}] * earlier + [
        {"url": "quoted", "user": {"login": "someone"}, "body": marked},
        {"url": "coverage", "user": bot, "body": "Coverage is 90%."},
    ]
    (tmp_path / "comments").write_text(json.dumps(comments))
    (tmp_path / "changes.md").write_text("New.")
    (tmp_path / "gh").write_text('#!/bin/sh\n[ "$2" = --paginate ] && cat comments || echo "$4 $5"')
    (tmp_path / "gh").chmod(0o755)
    env = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "RUNNER_TEMP": ".",
        "NUMBER": "1",
        "GITHUB_REPOSITORY": "a/b",
    }
    script = WORKFLOW["compare"]["steps"][-1]["run"]
    sent = subprocess.check_output(["bash", "-e", "-c", script], cwd=tmp_path, env=env, text=True)
    assert sent == ("PATCH ours\n" if earlier else "POST repos/a/b/issues/1/comments\n")


def test_a_branch_that_is_behind_main_is_compared_with_where_it_left(quick):
    quick.git("branch", "docs")
    (quick / "reports/predictions/noisy/dev.jsonl").write_text(PERFECT)
    quick.commit()
    quick.git("switch", "docs")
    quick.append("README.md", "More.\n")
    found = changes(quick, "--check")
    assert {change["verdict"] for change in found["changes"]} == {"not rerun"}
    assert found["base_commit"] == quick.git("rev-parse", "docs")


def test_verdicts(quick, monkeypatch):
    monkeypatch.chdir(quick.root)

    def change():
        found = changed_scores(Store.of(Snapshot("main")), Store.of(Snapshot()), Split("dev"))
        return next(change for change in found if change.name == "noisy")

    assert change().verdict == "not rerun"
    quick.edit("reports/runs/noisy/run.json", '"profile": "demo"', '"profile": "cpu"')
    assert change().verdict == "unchanged"
    (quick / "reports/predictions/noisy/dev.jsonl").write_text(PERFECT)
    better = change()
    assert (better.verdict, better.notes) == ("better", ["profile demo, then cpu"])
    assert (better.after, better.difference.value) == pytest.approx((1, 1 - better.before))
    checksum = quick.params()["data"]["sha256"]["dev"]
    quick.edit("reports/data/validation.json", checksum, "0" * 64)
    assert change().verdict == "no verdict: the dev data differ"


def test_parameters_are_yaml_that_cannot_leave_its_block():
    diff = parameter_diff([("a.b", ["x", "y"], "(absent)"), ("c", True, "``` @all")])
    assert fenced(diff, "diff") == "````diff\n- a.b: [x, y]\n- c: true\n+ c: '``` @all'\n````"


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ("equal", "the mean of a and b"),
        ("fit", "the mean of a and b, with weights fitted on dev"),
        ({"a": 1, "b": 3}, "1 × a + 3 × b"),
    ],
)
def test_an_ensemble_is_one_parameter(weights, words):
    members = {f"both+{row}": {"of": "both", "row": row} for row in "ab"}
    head = {"combined": {"both": {"weights": weights}}, "members": members}
    assert changed_parameters({}, head) == [("combined.both", "(absent)", words)]


def test_the_github_workflow_is_valid():
    if not shutil.which("actionlint"):
        missing("actionlint")
    done = subprocess.run(["actionlint", *ROOT.glob(".github/workflows/*")], capture_output=True)
    assert done.returncode == 0, done.stdout
