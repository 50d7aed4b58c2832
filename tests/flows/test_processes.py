import hashlib
import http.server
import os
import threading

import pytest
from prefect.states import Failed

from flows.tasks import is_failed_download
from stages.core.errors import UserError
from stages.workspace.processes import free_port, stream
from tests.services import processes_in, wait_for
from tests.support import ROOT

pytestmark = pytest.mark.slow


def test_a_command_that_is_killed_takes_its_children_along(tmp_path):
    with pytest.raises(UserError, match="started"):
        stream("sh", "-c", "sleep 300 & echo started; kill -9 $$", cwd=tmp_path, log=print)
    assert wait_for(lambda: not processes_in(tmp_path), 10)


def test_only_a_failed_download_is_retried(blank, tmp_path, monkeypatch):
    workspace, retried = blank.copy(tmp_path / "workspace"), []
    workspace.append("data/sample/dev.json", " ")
    for source in (f"http://127.0.0.1:{free_port()}", "data/sample"):
        monkeypatch.setenv("AMBISTORY_DATA", source)
        with pytest.raises(UserError) as failure:
            stream("dvc", "repro", "fetch", cwd=workspace.root, log=print)
        retried.append(is_failed_download(None, None, Failed(message=str(failure.value))))
    assert retried == [True, False]


@pytest.mark.parametrize(("status", "retried"), [(500, True), (404, False), (None, True)])
def test_a_checkpoint_is_retried_only_if_the_hub_may_recover(status, retried, tmp_path):
    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(status)

    load = "from stages.nn.checkpoints import *; from stages.core.errors import run"
    load += "; import time; time.sleep = lambda _: None; run(lambda: pin('a/b'))"  # no back-off
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"HF_ENDPOINT=http://127.0.0.1:{server.server_port if status else free_port()}"
        with pytest.raises(UserError, match="the checkpoint a/b") as failure:
            stream("env", address, f"HF_HOME={tmp_path}", "python", "-c", load, cwd=ROOT, log=print)
        server.shutdown()
    assert is_failed_download(None, None, Failed(message=str(failure.value))) == retried


def test_a_checkpoint_of_bin_files_starts_no_conversion(tiny, tmp_path):
    """Through a hub of our own, which sees every request."""
    asked, commit = [], "0" * 40

    class Hub(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            asked.append(f"{self.command} {path}")
            return f"{tiny}/{path.rpartition('/')[2]}"

        def end_headers(self):
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", f'"{hashlib.sha1(self.path.encode()).hexdigest()}"')
            if not os.path.isfile(f"{tiny}/{self.path.rpartition('/')[2]}"):  # noqa: PTH113
                self.send_header("X-Error-Code", "EntryNotFound")
            super().end_headers()

    # The conversion is replaced, so that a failing test too contacts nobody.
    load = "from stages.nn.checkpoints import load_encoder; import transformers.modeling_utils as m"
    load += f"; m.auto_conversion = lambda *_, **__: open({str(tmp_path / 'converted')!r}, 'w')"
    load += "; load_encoder('a/b')"
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = [f"HF_ENDPOINT=http://127.0.0.1:{server.server_port}", f"HF_HOME={tmp_path}"]
        unset = ("-u", "DISABLE_SAFETENSORS_CONVERSION")
        stream("env", *unset, *env, "python", "-c", load, cwd=ROOT, log=print)
        server.shutdown()
    assert sum(line.startswith("GET") and line.endswith(".bin") for line in asked) == 1
    assert not (tmp_path / "converted").exists()
