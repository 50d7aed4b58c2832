"""Running commands so that none outlives us."""

import contextvars
import inspect
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from ..core.errors import UserError
from . import watchdog

Log = Callable[[str], object]
TAIL_LINES = 25
NO_ESTIMATE = "AMBISTORY_NO_ESTIMATE"  # tells `check` that we started DVC, for chosen stages only
_running: set[int] = set()


def own_programs_first() -> dict[str, str]:
    """DVC runs each stage with whichever `python` comes first."""
    return {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}


def free_port() -> int:
    """A port on loopback that nothing listens on."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def supervised(
    *command: str, cwd: Path, output: int | TextIO | None, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[str]]:
    """Run a command whose processes all end with the block, or with us if we are killed."""
    with subprocess.Popen(
        # As source, since on a Dask worker this package is inside a zip.
        [sys.executable, "-c", inspect.getsource(watchdog), *command],
        cwd=cwd,
        env={**os.environ, **own_programs_first(), "DVC_NO_ANALYTICS": "1", **(env or {})},
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.STDOUT if output else None,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        _running.add(process.pid)
        try:
            yield process
        finally:
            _running.discard(process.pid)
            _kill(process.pid)


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def kill_running() -> None:
    """End every supervised command."""
    for group in list(_running):
        _kill(group)


def stream(*command: str, cwd: Path, log: Log | None, env: Mapping[str, str] | None = None) -> None:
    """Send the output to `log`, or with None straight to the terminal. Raise if it fails."""
    tail: deque[str] = deque(maxlen=TAIL_LINES)
    with supervised(*command, cwd=cwd, output=subprocess.PIPE if log else None, env=env) as process:

        def relay() -> None:
            for line in process.stdout or ():
                if log and line.strip():
                    tail.append(line.rstrip())
                    log(line.rstrip())

        # In a thread, since an orphaned stage would hold the pipe open after `dvc` has died.
        reader = threading.Thread(target=contextvars.copy_context().run, args=[relay], daemon=True)
        reader.start()
        try:
            failed = process.wait()
        finally:
            _kill(process.pid)
            reader.join()
    if failed:
        causes = [i for i, line in enumerate(tail) if line.startswith("error: ")]
        cause = list(tail)[causes[0] if causes else 0 :]
        raise UserError("\n".join(cause) or f"`{' '.join(command)}` failed")


def output(*command: str, cwd: Path, env: Mapping[str, str] | None = None) -> str:
    """What the command printed. If it is one of ours and fails, its error becomes ours."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        stdin=subprocess.DEVNULL,
    )
    if done.returncode:
        cause = done.stderr.strip() or done.stdout.strip()
        if Path(command[0]).name.startswith("python") and "error: " in cause:
            raise UserError(cause.partition("error: ")[2])
        raise UserError(f"`{' '.join(command)}` failed: {cause}")
    return done.stdout
