"""The nightly flow against a real Prefect server. The nights share one workspace and one server."""

import hashlib
import json
import os
import re

import psutil
import pytest

from flows.summary import regressions
from tests.services import Api, background, give_own_port, processes_in, wait_for

DEV = "reports/predictions/dynaord/dev.jsonl"
TWO_SETTINGS = {"dynaord": {"set": []}, "huber": {"set": ["loss.regression=huber"], "seeds": [1]}}


@pytest.fixture(scope="module")
def served(blank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    workspace = blank.copy(folder / "workspace")
    workspace.api = Api(give_own_port(workspace))
    workspace.commit()
    workspace.start = workspace.git("rev-parse", "HEAD")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(folder / "home"))
        patch.setenv("PREFECT_RUNNER_POLL_FREQUENCY", "1")
        log = folder / "serve.log"
        with background("ambistory", "serve", cwd=workspace.root, log=log):
            wait_for(workspace.api.has_deployment)
            assert workspace.api.url.removesuffix("/api") in log.read_text()
            workspace.log = log
            yield workspace
    assert processes_in(folder) == []


@pytest.fixture
def night(served):
    served.git("reset", "--hard", served.start)
    return served


def run_nightly(workspace, ok=True):
    """Returns what the run logged."""
    seen = len(workspace.log.read_text())
    watch = ("--watch", "--watch-interval", "1")
    workspace.run("prefect", "deployment", "run", "nightly", *watch, ok=ok)
    return workspace.log.read_text()[seen:]


def branches(workspace):
    listed = (
        "branch",
        "--list",
        "nightly/*",
        "--sort=version:refname",
        "--format=%(refname:short)",
    )
    return workspace.git(*listed).split()


def test_two_nights_leave_two_branches_and_the_second_trains_nothing(night, finished):
    night.append("params.yaml", "an: uncommitted edit\n")
    before = night.git("status", "--porcelain"), night.git("diff"), len(branches(night))
    run_nightly(night)
    first = branches(night)[-1]
    assert night.git("show", f"{first}:{DEV}") == (finished / DEV).read_text().strip()
    assert "| dynaord | **" in night.api.summary()
    assert "no base results" in night.api.summary()
    tasks = wait_for(lambda: "report" in night.api.tasks() and night.api.tasks())
    inputs = {edge["id"] for edge in tasks["train_dynaord@dynaord"]["task_inputs"]["wait_for"]}
    assert inputs == {tasks["prepare"]["id"], tasks["freeze_dynaord@dynaord"]["id"]}

    logged = run_nightly(night)
    assert "Running stage 'report'" in logged
    assert not re.search("Running stage '(freeze|train|predict)", logged)
    assert branches(night)[-2] == first
    assert (
        night.git("status", "--porcelain"),
        night.git("diff"),
        len(branches(night)) - 2,
    ) == before


def test_corrupt_data_fails_at_validate_and_is_not_retried(night):
    rows = night.json("data/sample/dev.json")
    rows["3"]["average"] = 1.0
    (night / "data/sample/dev.json").write_text(json.dumps(rows))
    checksum = hashlib.sha256((night / "data/sample/dev.json").read_bytes()).hexdigest()
    night.set(**{"data.sha256.dev": checksum})
    night.commit()
    logged = run_nightly(night, ok=False)
    state = night.api.last_run()["state"]
    assert state["type"] == "FAILED"
    assert state["message"].startswith("validate failed")
    assert "row 3: average is 1" in state["message"]
    assert logged.count("Running stage '") == 3  # check, fetch and validate, once each


def test_one_failed_system_lets_the_others_finish(night):
    night.set(**{"profiles.demo.dynaord.training.learning_rate": 1e30})
    night.commit()
    run_nightly(night, ok=False)
    assert "train_dynaord@dynaord failed" in night.api.last_run()["state"]["message"]
    files = night.git("ls-tree", "-r", "--name-only", branches(night)[-1], "reports")
    assert "metrics/constant.json" in files
    assert "dynaord" not in files


def test_no_stage_survives_a_cancel_or_a_kill_and_the_next_run_is_unharmed(
    night, finished, tmp_path
):
    longer = {"profiles.demo.dynaord.training.epochs": 60, "systems.dynaord.training.patience": 99}
    night.set(**longer)
    night.commit()
    resume = night / ".ambistory/checkout/data/resume"

    def saved():
        return [path.stat().st_mtime for path in resume.glob("*/state.pt")]

    for how, state in (("kill", "CRASHED"), ("cancel", "CANCELLED")):
        before = saved()
        night.run("prefect", "deployment", "run", "nightly")
        wait_for(lambda before=before: saved() != before)
        trainer = processes_in(night.root, "-m stages.train")[-1]
        trainer.suspend()  # so that it cannot simply finish
        if how == "kill":
            guard = psutil.Process(os.getpgid(trainer.pid))
            guard.parent().kill()  # the flow's own process
        else:
            night.run("prefect", "flow-run", "cancel", night.api.last_run()["id"])
        wait_for(lambda: not processes_in(night / ".ambistory/checkout"), 60)
        wait_for(lambda state=state: night.api.last_run()["state"]["type"] == state)
    assert "resuming after epoch" in run_nightly(night)

    undisturbed = finished.copy(tmp_path / "undisturbed")
    undisturbed.set(**longer)
    undisturbed.run("dvc", "repro", "score_dev@dynaord")
    assert (
        night.git("show", f"{branches(night)[-1]}:{DEV}") == (undisturbed / DEV).read_text().strip()
    )


def test_a_sweep_carries_on_and_pushes_only_where_asked(night, tmp_path):
    night.git("init", "--bare", tmp_path / "origin")
    night.git("remote", "add", "origin", tmp_path / "origin")
    # Over at once, so each night has only the run that always starts.
    night.set(**{"nightly.sweep_minutes": 1e-9, "sweep.settings": TWO_SETTINGS})
    night.commit()
    run_nightly(night)
    swept = night.git("ls-tree", "--name-only", f"{branches(night)[-1]}:reports/sweeps").split()
    assert swept == ["README.md", "dynaord-seed42"]
    assert night.git("ls-remote", "origin") == ""

    night.set(**{"nightly.git_remote": "origin"})
    night.commit()
    assert "sweep dynaord-seed42" not in run_nightly(night)
    branch = branches(night)[-1]
    settings = json.loads(night.git("show", f"{branch}:reports/sweeps/huber-seed1/settings.json"))
    assert (settings["run"]["seed"], settings["run"]["settings"]["loss"]["regression"]) == (
        1,
        "huber",
    )
    assert "<tr><th>huber<td>1" in night.git("show", f"{branch}:reports/index.html")
    assert "huber-seed1-" in night.run("dvc", "exp", "list", "--all-commits").stdout
    assert branch in night.git("ls-remote", "origin")


def test_a_real_drop_is_flagged_and_fails_the_run_only_past_the_margin():
    changes = [
        {"name": name, "verdict": verdict, "difference": {"value": value}}
        for name, verdict, value in [
            ("a", "worse", -0.01),
            ("b", "worse", -0.05),
            ("c", "within noise", -0.2),
        ]
    ]
    small, large = "a got worse on dev by 0.010", "b got worse on dev by 0.050"
    assert regressions(changes, 0.02) == ([small, large], [large])
