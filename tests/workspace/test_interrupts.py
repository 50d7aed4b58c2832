"""A stage ends when it is told to, and when DVC does."""

import os
import signal
import subprocess
from functools import partial

import pytest

from tests.services import processes_in, wait_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("how", ["Ctrl-C as it starts", "kill -9 of DVC"])
def test_no_training_outlives_an_interrupt(workspace, how):
    workspace.set(**{"systems.dynaord.training": {"epochs": 10**6, "patience": None}})
    # A shell starts a background job, as this test may be, with Ctrl-C ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = ["dvc", "repro", "train_dynaord@dynaord"]
    dvc = subprocess.Popen(command, cwd=workspace.root, start_new_session=True, preexec_fn=heed)
    try:
        wait_for(lambda: processes_in(workspace.root, "stages.train dynaord"))
        if how == "kill -9 of DVC":
            wait_for(lambda: list(workspace.root.glob("data/resume/*/state.pt")))
            dvc.kill()
        else:
            os.killpg(dvc.pid, signal.SIGINT)
        assert dvc.wait(180)
        wait_for(lambda: not processes_in(workspace.root))
    finally:
        for process in processes_in(workspace.root):
            process.kill()
