import pytest
from flows.processes import FlowError, stream
from flows.settings import read_settings
from prefect.states import Failed

from flows.tasks import is_failed_download
from tests.services import free_port, processes_in, wait_for


def test_a_command_that_is_killed_takes_its_children_along(tmp_path):
    with pytest.raises(FlowError, match="started"):
        stream("sh", "-c", "sleep 300 & echo started; kill -9 $$", cwd=tmp_path, log=print)
    assert wait_for(lambda: not processes_in(tmp_path), 10)


def test_only_a_failed_download_is_retried(blank, tmp_path, monkeypatch):
    workspace, retried = blank.copy(tmp_path / "workspace"), []
    workspace.append("data/sample/dev.json", " ")
    for source in (f"http://127.0.0.1:{free_port()}", "data/sample"):
        monkeypatch.setenv("AMBISTORY_DATA", source)
        with pytest.raises(FlowError) as failure:
            stream("dvc", "repro", "fetch", cwd=workspace.root, log=print)
        retried.append(is_failed_download(None, None, Failed(message=str(failure.value))))
    assert retried == [True, False]


def test_a_mistyped_nightly_setting_is_refused(blank, tmp_path):
    workspace = blank.copy(tmp_path / "workspace")
    workspace.set(**{"nightly.margn": 0.1})
    with pytest.raises(FlowError, match=r"nightly\.margn"):
        read_settings(workspace.root)
