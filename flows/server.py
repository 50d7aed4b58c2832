"""A Prefect server on loopback, for as long as we need one."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.logging.handlers import APILogHandler
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.states import Crashed

from stages.core.errors import UserError
from stages.core.files import write_text
from stages.workspace.paths import STATE
from stages.workspace.processes import supervised

from .gate import LOOPBACK
from .plugin import PORT_FILE, api_url

START_SECONDS = 120
STOP_SECONDS = 15
UNFINISHED = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}


def _healthy() -> bool:
    with get_client(sync_client=True) as client:
        return client.api_healthcheck() is None


def _close_dead_runs() -> None:
    """Our server's runs die with it, so any that it finds unfinished as it starts were killed."""
    message = "ambistory was killed during this run"
    with get_client(sync_client=True) as client:
        for task in client.read_task_runs(task_run_filter=TaskRunFilter.model_validate(UNFINISHED)):
            client.set_task_run_state(task.id, Crashed(message=message), force=True)
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(UNFINISHED)):
            client.set_flow_run_state(run.id, Crashed(message=message), force=True)


@contextmanager
def prefect_server(workspace: Path, port: int | None = None, reuse: bool = False) -> Iterator[str]:
    """The API's address: PREFECT_API_URL's server, or else one that is started on `port`."""
    url, port_file = get_current_settings().api.url or "", workspace / PORT_FILE
    if not port and (os.environ.get("PREFECT_API_URL") or urlsplit(url).hostname not in LOOPBACK):
        if not url or not _healthy():
            raise UserError(f"no Prefect server answers at {url or 'an unset api.url'}")
        yield url
        return
    if reuse and port_file.is_file():
        port = int(port_file.read_text())
    port = port or urlsplit(url).port or 80
    with socket.socket() as probe:
        taken = probe.connect_ex((LOOPBACK[0], port)) == 0
    with temporary_settings({PREFECT_API_URL: api_url(port)}):
        if not taken:
            with _started(workspace, port):
                yield api_url(port)
        elif reuse and _healthy():
            yield api_url(port)
        else:
            raise UserError(
                f"port {port} is in use. Choose another with `ambistory serve --port`, or set"
                " PREFECT_API_URL to use the server there."
            )


@contextmanager
def _started(workspace: Path, port: int) -> Iterator[None]:
    home = workspace / STATE / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    # Two servers on one database would each take the other's runs for dead.
    lock = FileLock(home / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError("this workspace's Prefect server is already running") from None
    env = {
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": api_url(port),
        "PREFECT_SERVER_UI_API_URL": "/api",  # the page's own origin, by whichever name and port
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    command = (sys.executable, "-m", f"{__package__}.gate", str(port))
    with supervised(*command, cwd=workspace, env=env, output=sys.stderr) as server:
        try:
            write_text(workspace / PORT_FILE, str(port))
            deadline = time.monotonic() + START_SECONDS
            while not _healthy():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise UserError("the Prefect server did not start: see its output above")
                time.sleep(0.5)
            _close_dead_runs()
            yield
        finally:
            # Logs that were left until exit would be retried for a minute, and lost.
            APILogHandler().flush()
            (workspace / PORT_FILE).unlink(missing_ok=True)
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(server.pid, signal.SIGTERM)
                server.wait(STOP_SECONDS)
            lock.release()
