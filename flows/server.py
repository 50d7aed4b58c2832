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

from prefect import get_client
from prefect.logging.handlers import APILogHandler
from prefect.settings import get_current_settings

from .checkout import STATE
from .processes import FlowError, guarded

START_SECONDS = 120
STOP_SECONDS = 15


def _healthy() -> bool:
    with get_client(sync_client=True) as client:
        return client.api_healthcheck() is None


@contextmanager
def prefect_server(workspace: Path, reuse: bool = False) -> Iterator[str]:
    """The API's address: PREFECT_API_URL's server, or else one started where the settings say."""
    url = get_current_settings().api.url or ""
    address = urlsplit(url)
    if os.environ.get("PREFECT_API_URL") or address.hostname not in ("127.0.0.1", "localhost"):
        if not url or not _healthy():
            raise FlowError(f"no Prefect server answers at {url or 'an unset api.url'}")
        yield url
        return
    with socket.socket() as probe:
        taken = probe.connect_ex(("127.0.0.1", address.port or 80)) == 0
    if taken and not (reuse and _healthy()):
        raise FlowError(
            f"port {address.port} is in use. Set PREFECT_API_URL to use the server there, or"
            " change api.url under [tool.prefect] in pyproject.toml."
        )
    if taken:
        yield url
        return
    home = workspace / STATE / "prefect"
    home.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "prefect", "--no-prompt", "server", "start", "--analytics-off"]
    command += ["--host", "127.0.0.1", "--port", str(address.port)]
    env = {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default any web page that the user opens could start runs through this API.
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"{address.scheme}://{address.netloc}",
    }
    with guarded(*command, cwd=workspace, env=env, output=sys.stderr) as server:
        deadline = time.monotonic() + START_SECONDS
        while not _healthy():
            if server.poll() is not None or time.monotonic() > deadline:
                raise FlowError("the Prefect server did not start: see its output above")
            time.sleep(0.5)
        try:
            yield url
        finally:
            # Logs that were left until exit would be retried for a minute, and lost.
            APILogHandler().flush()
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(server.pid, signal.SIGTERM)
                server.wait(STOP_SECONDS)
