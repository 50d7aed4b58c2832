"""Real servers on loopback, for the flows' tests."""

import os
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil

from stages.workspace.processes import free_port


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return found


def processes_in(folder, containing=""):
    """Live processes whose working folder is under a test's own."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(folder)) and containing in " ".join(process.cmdline()):
                found.append(process)
    return [process for process in found if process.pid != os.getpid()]


@contextmanager
def background(*command, cwd, log, **env):
    with log.open("w") as file:
        parts = [str(part) for part in command]
        process = subprocess.Popen(parts, cwd=cwd, env=os.environ | env, stdout=file, stderr=file)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()  # one that hangs fails the test, and is not left running


@contextmanager
def serving(folder, asked=None):
    """A folder's files on loopback. Gives the base URL, and lists each request in `asked`."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            if asked is not None:
                asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def give_own_port(workspace):
    """Returns the API's address."""
    settings, port = workspace / "pyproject.toml", free_port()
    settings.write_text(settings.read_text().replace("127.0.0.1:4200", f"127.0.0.1:{port}"))
    return f"http://127.0.0.1:{port}/api"


class Api:
    def __init__(self, url):
        self.url = url

    def find(self, what, **query):
        return httpx.post(f"{self.url}/{what}/filter", json=query).json()

    def has_deployment(self):
        with suppress(httpx.TransportError):
            return self.find("deployments")

    def last_run(self):
        started = {
            "state": {"type": {"not_any_": ["SCHEDULED"]}},
            "parent_task_run_id": {"is_null_": True},
        }
        return self.find("flow_runs", flow_runs=started, sort="EXPECTED_START_TIME_DESC")[0]

    def tasks(self):
        found = self.find("task_runs", flow_runs={"id": {"any_": [self.last_run()["id"]]}})
        return {task["name"]: task for task in found}

    def summary(self):
        return self.find("artifacts", sort="CREATED_DESC")[0]["data"]
