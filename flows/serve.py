"""`ambistory serve`: register the nightly flow, and run it on schedule until stopped."""

import os
import signal
import subprocess
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from zoneinfo import ZoneInfo

from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from stages.core.errors import UserError
from stages.workspace.processes import supervised
from stages.workspace.settings import read_settings

from .nightly import nightly
from .server import prefect_server

STOP_SECONDS = 20


def schedule(workspace: Path) -> Schedule:
    """When the nightly runs, from params.yaml."""
    settings = read_settings(workspace).nightly
    try:
        ZoneInfo(settings.timezone)
        return Cron(settings.cron, timezone=settings.timezone)
    except (ValueError, KeyError) as error:
        raise UserError(f"params.yaml: bad nightly.cron or nightly.timezone: {error}") from None


def main(arguments: Namespace) -> None:
    workspace = Path.cwd()
    schedule(workspace)
    if arguments.port is not None and not 0 < arguments.port < 2**16:
        raise UserError("--port must be from 1 to 65535")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), prefect_server(workspace, arguments.port) as url:
        print(f"Prefect's UI is at {url.removesuffix('/api')}", flush=True)
        # In a process group of its own, so that stopping takes a run under way along with it.
        command, env = (sys.executable, "-m", __name__), {"PREFECT_API_URL": url}
        with supervised(*command, cwd=workspace, env=env, output=sys.stderr) as runner:
            try:
                runner.wait()
            except KeyboardInterrupt:
                os.killpg(runner.pid, signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    runner.wait(STOP_SECONDS)
                return
            raise UserError("Prefect's runner stopped: see its output above")


if __name__ == "__main__":
    nightly.serve(
        name="nightly",
        schedule=schedule(Path.cwd()),
        # Not Prefect's global limit, whose slot a killed server never frees.
        limit=1,
        pause_on_shutdown=False,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
