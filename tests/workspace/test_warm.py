"""Stages that run in a fork of the helper behave as if they ran on their own."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

from tests.services import processes_in, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
STAGE = """
import json, os, sys, time
from pathlib import Path
facts = [sys.argv[1:], os.environ["DVC_STAGE"], os.getppid(), "transformers" in sys.modules]
facts.append(os.getpid())
Path(sys.argv[2] + ".tmp").write_text(json.dumps(facts))
Path(sys.argv[2] + ".tmp").rename(sys.argv[2])
print("said", sys.argv[2])
if sys.argv[2] == "third":
    time.sleep(600)
sys.exit(3 * (sys.argv[2] == "second"))
"""


def test_stages_share_one_helper_and_nothing_outlives_dvc(quick_blank, tmp_path):
    workspace, log = quick_blank.copy(tmp_path / "workspace"), tmp_path / "log"
    (workspace / "stages/train.py").write_text(STAGE)
    (workspace / "data/plans/x").mkdir(parents=True)
    (workspace / "data/plans/x/train.json").write_text('{"libraries": {"transformers": ""}}')
    names = ["first", "second", "third"]
    stages = {name: {"cmd": f"python -m stages.train x {name}"} for name in names}
    (workspace / "dvc.yaml").write_text(json.dumps({"stages": stages}))
    with log.open("w") as file:
        dvc = subprocess.Popen(
            ["dvc", "repro", "--keep-going", *names], cwd=workspace.root, stdout=file, stderr=file
        )
    try:
        wait_for((workspace / "third").exists)
        facts = [workspace.json(name) for name in names]
        assert [found[:2] for found in facts] == [[["x", name], name] for name in names]
        assert {tuple(found[2:4]) for found in facts} == {(facts[0][2], True)}
        for stage in processes_in(workspace.root, "stages.train"):
            stage.send_signal(signal.SIGKILL)
        assert dvc.wait(120)
    finally:
        dvc.kill()
    wait_for(lambda: not processes_in(workspace.root))
    assert not psutil.pid_exists(facts[2][4])
    assert "said first" in log.read_text()
    assert "x second, exited with 3" in log.read_text()
