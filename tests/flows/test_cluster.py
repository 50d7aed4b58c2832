"""A real Dask scheduler and two workers on loopback, each with its own folder and DVC cache."""

import sqlite3
from contextlib import ExitStack, closing

import pytest

from stages.workspace.processes import free_port
from tests.services import Api, background, give_own_port, processes_in, wait_for

pytestmark = pytest.mark.slow

RUNS = ["noisy-seed1", "noisy-seed2"]


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The scheduler's address, and each worker's process by its folder."""
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "home"))
    port = free_port()
    address, local = f"tcp://127.0.0.1:{port}", ("--host", "127.0.0.1", "--no-dashboard")
    local += ("--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:

        def start(name, *command):
            (tmp_path / name).mkdir()
            log = tmp_path / f"{name}.log"
            return stack.enter_context(
                background("dask", *command, *local, cwd=tmp_path / name, log=log)
            )

        start("scheduler", "scheduler", "--port", port)
        options = ("--nthreads", 1, "--no-nanny", "--local-directory", ".")
        yield address, {tmp_path / name: start(name, "worker", address, *options) for name in "ab"}


def use_cluster(workspace, address, remote):
    workspace.run("dvc", "remote", "add", "shared", remote)
    workspace.set(**{"nightly.dask_scheduler": address, "nightly.dvc_remote": "shared"})
    workspace.commit()


def kept_logs(workspace):
    """What reached the workspace's own Prefect server."""
    with closing(sqlite3.connect(workspace / ".ambistory/prefect/prefect.db")) as database:
        return "\n".join(line for (line,) in database.execute("select message from log"))


def test_a_sweep_on_two_workers_equals_one_machines_and_outlives_a_worker(
    quick, cluster, tmp_path, monkeypatch
):
    workspace, hold = quick, tmp_path / "hold"
    # So that logs reach the server only if they are flushed before it stops.
    monkeypatch.setenv("PREFECT_LOGGING_TO_API_BATCH_INTERVAL", "3600")
    api = Api(give_own_port(workspace))
    settings = {"noisy": {"set": [], "seeds": [1, 2]}}
    workspace.set(**{"sweep.settings": settings, "systems.noisy.wait_for": str(hold)})
    workspace.commit()
    spread = workspace.clone(tmp_path / "spread")
    workspace.run("ambistory", "sweep", "--test")
    assert "Running stage 'train_noisy" in kept_logs(workspace)
    assert not api.has_deployment()  # the server that it started is gone

    address, workers = cluster
    use_cluster(spread, address, tmp_path / "remote")
    hold.mkdir()
    with background(
        "ambistory", "sweep", "--test", cwd=spread.root, log=tmp_path / "sweep.log"
    ) as sweep:
        wait_for(lambda: all(processes_in(folder, "stages.train") for folder in workers))
        victim = next(iter(workers))
        workers[victim].kill()
        wait_for(lambda: not processes_in(victim), 30)
        hold.rmdir()
        assert sweep.wait(400) == 0, (tmp_path / "sweep.log").read_text()[-3000:]
    assert "Running stage 'train_noisy" in kept_logs(spread)
    for run in RUNS:
        for name in ("dev.jsonl", "test.jsonl", "settings.json"):
            path = f"reports/sweeps/{run}/{name}"
            assert (spread / path).read_text() == (workspace / path).read_text()
    assert len({(spread / f"reports/sweeps/{run}/dev.jsonl").read_text() for run in RUNS}) == 2

    workspace.set(**{"sweep.settings.noisy.seeds": [1], "systems.noisy.noise": 0.4})
    workspace.run("dvc", "repro")
    assert {path.name for path in (workspace / "reports/sweeps").iterdir()} == {
        "README.md",
        RUNS[0],
    }
    assert "Out of date" in workspace.text("reports/index.html")
    assert "stale: the sweep's noisy" in workspace.run("ambistory", "export", "paper").stderr
    assert not list((workspace / "paper").glob("ablation*"))


def test_the_nightly_flow_trains_once_on_a_cluster(quick_blank, quick_finished, cluster, tmp_path):
    workspace = quick_blank.copy(tmp_path / "workspace")
    api = Api(give_own_port(workspace))
    workspace.keep_only("noisy")
    workspace.set(calibrated=[])
    use_cluster(workspace, cluster[0], tmp_path / "remote")
    log = tmp_path / "serve.log"
    with background(
        "ambistory", "serve", cwd=workspace.root, log=log, PREFECT_RUNNER_POLL_FREQUENCY="1"
    ):
        wait_for(api.has_deployment)
        workspace.run("prefect", "deployment", "run", "nightly", "--watch", "--watch-interval", "1")
        assert "no base results" in api.summary()
    logs = {name: (tmp_path / f"{name}.log").read_text() for name in ("serve", "a", "b")}
    trained = [name for name, text in logs.items() if "Running stage 'train_noisy" in text]
    assert trained in (["a"], ["b"])
    branch = workspace.git("branch", "--list", "nightly/*", "--format=%(refname:short)")
    path = "reports/metrics/noisy.json"
    assert workspace.git("show", f"{branch}:{path}") == (quick_finished / path).read_text().strip()
