"""The nightly flow against a real Prefect server. The nights share one workspace and one server."""

import functools
import hashlib
import http.server
import json
import os
import re
import threading
from contextlib import contextmanager

import httpx
import psutil
import pytest

from flows.summary import regressions
from stages.workspace.processes import free_port
from tests.services import Api, background, give_own_port, processes_in, wait_for
from tests.support import ratings_in

pytestmark = pytest.mark.slow

DEV = "reports/predictions/noisy/dev.jsonl"


@contextmanager
def serving(workspace, *options):
    with background("ambistory", "serve", *options, cwd=workspace.root, log=workspace.log) as serve:
        # Printed once the server is ours alone, and then once the runner has registered.
        wait_for(lambda: "is being served" in workspace.log.read_text())
        assert workspace.api.url.removesuffix("/api") in workspace.log.read_text()
        yield serve


@pytest.fixture(scope="module", autouse=True)
def own_prefect_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PREFECT_RUNNER_POLL_FREQUENCY", "1")
        yield


@pytest.fixture(scope="module")
def served(quick_finished, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    workspace = quick_finished.copy(folder / "workspace")
    workspace.api, workspace.log = Api(give_own_port(workspace)), folder / "serve.log"
    workspace.run("ambistory", "remove", "noisy_calibrated")
    workspace.run("ambistory", "update")
    workspace.commit()
    workspace.start = workspace.git("rev-parse", "HEAD")
    with serving(workspace):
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


def test_two_nights_leave_two_branches_and_a_merged_one_leaves_none(night):
    night.set(**{"systems.noisy.noise": 0.0})
    night.commit()
    night.append("params.yaml", "an: uncommitted edit\n")
    before = night.git("status", "--porcelain"), night.git("diff")
    run_nightly(night)
    (first,) = branches(night)
    assert len(set(ratings_in(night.git("show", f"{first}:{DEV}")))) <= 7  # no noise is left
    assert "| noisy | **" in night.api.summary()
    assert "On dev, noisy (" in night.api.summary()
    tasks = wait_for(lambda: "report" in night.api.tasks() and night.api.tasks())
    inputs = {edge["id"] for edge in tasks["train_noisy@noisy"]["task_inputs"]["wait_for"]}
    assert inputs == {tasks["prepare"]["id"], tasks["check"]["id"]}

    logged = run_nightly(night)
    assert "Running stage 'report'" in logged
    assert not re.search("Running stage '(train|predict)", logged)
    assert branches(night) == [first, f"{first}-2"]
    assert (night.git("status", "--porcelain"), night.git("diff")) == before

    night.git("reset", "--hard", first)
    run_nightly(night)
    assert len(branches(night)) == 2
    assert "Nothing changed" in night.api.summary()


def test_another_sites_page_changes_nothing_and_the_ui_works(served, browser, tmp_path):
    url, page = served.api.url, browser.new_page()
    post = f"""<script>fetch("{url}/flows/", {{
        method: "POST", mode: "no-cors", body: new Blob(['{{"name": "foreign"}}'])
    }}).finally(() => document.title = "sent")</script>"""
    (tmp_path / "page.html").write_text(post)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        for address in (tmp_path.as_uri(), f"http://127.0.0.1:{site.server_port}"):
            page.goto(f"{address}/page.html")
            page.wait_for_function("document.title == 'sent'")
        site.shutdown()
    for headers in ({"Host": "rebound.example"}, {"Origin": "http://localhost:1"}):
        assert (
            httpx.post(f"{url}/flows/", json={"name": "foreign"}, headers=headers).status_code
            == 403
        )
    assert "foreign" not in [flow["name"] for flow in served.api.find("flows")]

    for host in ("127.0.0.1", "localhost"):
        page.goto(url.replace("127.0.0.1", host).replace("/api", "/deployments"))
        page.get_by_text("1 Deployment").first.wait_for(timeout=120_000)
        post = """name => fetch("/api/flows/", {
            method: "POST", headers: {"Content-Type": "application/json"},
            body: JSON.stringify({name})
        }).then(answer => answer.status)"""
        assert page.evaluate(post, host) == 201
    page.close()


def test_after_the_server_is_killed_its_run_is_crashed_and_the_next_starts(quick, tmp_path):
    port, hold = free_port(), tmp_path / "hold"
    quick.api, quick.log = Api(f"http://127.0.0.1:{port}/api"), tmp_path / "serve.log"
    quick.keep_only("noisy")
    quick.set(calibrated=[], **{"systems.noisy.wait_for": str(hold)})
    quick.commit()
    hold.mkdir()
    with serving(quick, "--port", port) as serve:
        quick.run("prefect", "deployment", "run", "nightly")
        wait_for(lambda: processes_in(quick.root, "stages.train noisy"))
        dead = quick.api.last_run()["id"]
        serve.kill()
        wait_for(lambda: not processes_in(quick.root), 60)
    hold.rmdir()
    with serving(quick, "--port", port):
        (run,) = quick.api.find("flow_runs", flow_runs={"id": {"any_": [dead]}})
        assert run["state"]["type"] == "CRASHED"
        run_nightly(quick)
    assert "constant" not in quick.git(
        "ls-tree", "-r", "--name-only", branches(quick)[0], "reports"
    )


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
    assert logged.count("Running stage 'validate") == 1


def test_one_failed_system_lets_the_others_finish(night):
    night.edit("stages/systems/noisy.py", "/ len(train.labels)", "/ 0")
    night.edit("stages/systems/constant.py", "hits.argmax()", "0")
    night.commit()
    run_nightly(night, ok=False)
    assert "train_noisy@noisy failed" in night.api.last_run()["state"]["message"]
    files = night.git("diff", "--name-only", "HEAD", branches(night)[-1], "reports/metrics")
    assert files.split() == ["reports/metrics/constant.json"]


def test_no_stage_survives_a_cancel_or_a_kill_and_the_next_run_is_unharmed(
    night, finished, tmp_path
):
    longer = {"profiles.demo.dynaord.training.epochs": 40, "systems.dynaord.training.patience": 99}
    dynaord = {
        key: finished.params()[key] for key in ("profiles", "systems", "device", "precision")
    }
    night.set(**dynaord, **{"families.dynaord": ["dynaord"]})
    night.keep_only("dynaord")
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
            watchdog = psutil.Process(os.getpgid(trainer.pid))
            watchdog.parent().kill()  # the flow's own process
        else:
            night.run("prefect", "flow-run", "cancel", night.api.last_run()["id"])
        wait_for(lambda: not processes_in(night / ".ambistory/checkout"), 60)
        wait_for(lambda state=state: night.api.last_run()["state"]["type"] == state)
    assert "resuming after epoch" in run_nightly(night)

    undisturbed = finished.copy(tmp_path / "undisturbed")
    undisturbed.set(**longer)
    undisturbed.run("dvc", "repro", "score_dev@dynaord")
    dev = "reports/predictions/dynaord/dev.jsonl"
    assert night.git("show", f"{branches(night)[-1]}:{dev}") == undisturbed.text(dev).strip()


def test_a_sweep_carries_on_and_pushes_only_where_asked(night, tmp_path):
    night.git("init", "--bare", tmp_path / "origin")
    night.git("remote", "add", "origin", tmp_path / "origin")
    # Over at once, so each night has only the run that always starts.
    night.set(**{"nightly.sweep_minutes": 1e-9})
    night.commit()
    run_nightly(night)
    swept = night.git("ls-tree", "--name-only", f"{branches(night)[-1]}:reports/sweeps").split()
    assert swept == ["README.md", "noisy-seed42"]
    page = night.git("show", f"{branches(night)[-1]}:reports/index.html")
    assert "Not run yet: loud-seed42." in page
    assert night.git("ls-remote", "origin") == ""

    night.set(**{"nightly.git_remote": "origin"})
    night.commit()
    assert "sweep noisy-seed42" not in run_nightly(night)
    branch = branches(night)[-1]
    settings = json.loads(night.git("show", f"{branch}:reports/sweeps/loud-seed42/settings.json"))
    assert settings["run"]["settings"]["noise"] == 0.9
    assert "test.jsonl" not in night.git("ls-tree", f"{branch}:reports/sweeps/loud-seed42")
    page = night.git("show", f"{branch}:reports/index.html")
    assert "<tr><th>loud" in page
    assert "Out of date" not in page
    assert "Not run yet" not in page
    assert "covers homonyms and seeds" not in page  # each setting has only one
    assert "loud-seed42-" in night.run("dvc", "exp", "list", "--all-commits").stdout
    assert branch in night.git("ls-remote", "origin")


def test_a_real_drop_is_flagged_and_fails_the_run_only_past_the_margin():
    changes = [
        {"name": name, "verdict": verdict, "difference": {"value": value}, "scope": "at one seed"}
        for name, verdict, value in [
            ("a", "worse", -0.01),
            ("b", "worse", -0.05),
            ("c", "within noise", -0.2),
        ]
    ]
    small = "a got worse on dev by 0.010 at one seed"
    large = "b got worse on dev by 0.050 at one seed"
    assert regressions(changes, 0.02) == ([small, large], [large])
