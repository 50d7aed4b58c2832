"""Importing torch and transformers once for a whole DVC run, not once for each of its stages.

The first stage that needs them starts a helper, which ends when DVC does. Each such stage then
runs in a fork of it, with the stage's own arguments, environment and streams. The helper holds
none of the workspace's code, and shares DVC's process group, so Ctrl-C and `kill` act as ever.
"""

import contextlib
import gc
import hashlib
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

STAGES = {"freeze", "prime", "pretrain", "train", "predict", "analyse"}
# What to import for each library in a plan.
MODULES = {"peft": "peft", "transformers": "transformers.modeling_layers"}
MODULES["sentence-transformers"] = "sentence_transformers"
STREAMS, LONGEST_REQUEST = [0, 1, 2], 2**17


def _dvc_process() -> int:
    """A stage's parent, unless a shell stands between them."""
    import psutil

    parent = psutil.Process().parent()
    return int(parent.ppid() if "-c" in parent.cmdline() else parent.pid)


def hand_over() -> None:
    """If this is a stage that DVC started, run it in the helper and exit. Otherwise, return."""
    stage, *arguments = [*sys.orig_argv[2:], ""]
    heavy = stage.removeprefix("stages.") in STAGES and "DVC_STAGE" in os.environ
    if not (heavy and sys.platform == "linux"):  # elsewhere a fork is not safe
        return
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    try:
        plan = json.loads(Path("data/plans", arguments[0], "train.json").read_bytes())
        if not (modules := [MODULES[name] for name in plan["libraries"] if name in MODULES]):
            return
        owner, settings = _dvc_process(), os.environ | {"DVC_STAGE": "", "_": ""}
        key = hashlib.sha256(repr([owner, Path.cwd(), sorted(settings.items())]).encode())
        folder = Path(tempfile.gettempdir(), f"ambistory-{key.hexdigest()[:16]}")
        if not folder.exists():
            _start(folder, owner)
        if (found := folder.lstat()).st_uid != os.getuid() or found.st_mode & 0o077:
            return
        connection.connect(str(folder / "socket"))
        request = json.dumps([modules, stage, arguments[:-1], os.environ["DVC_STAGE"]])
        socket.send_fds(connection, [request.encode()], STREAMS)
    except OSError:  # the stage can always run here
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the fork gets it too, and has cleaning up to do
    sys.exit(int(connection.recv(16) or 1))


def _start(folder: Path, owner: int) -> None:
    folder.mkdir(mode=0o700)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(folder / "socket"))
        listener.listen()
        command = [sys.executable, "-P", __file__, str(listener.fileno()), str(owner)]
        quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.Popen(command, pass_fds=[listener.fileno()], **quiet)


def _serve(listener: socket.socket, owner: int) -> tuple[list[Any], list[int]]:
    """Returns only in a fork, with its request and streams."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    address = Path(listener.getsockname())
    with contextlib.suppress(OSError):
        ended = os.pidfd_open(owner)
        while ended not in select.select([listener, ended], [], [])[0]:
            connection, _ = listener.accept()
            message, streams, _, _ = socket.recv_fds(connection, LONGEST_REQUEST, len(STREAMS))
            modules, *request = json.loads(message)
            with contextlib.suppress(Exception):  # the stage will meet it again, and say so
                list(map(importlib.import_module, modules))
            gc.freeze()
            if not (child := os.fork()):
                listener.close()
                connection.close()
                return request, streams
            for stream in streams:
                os.close(stream)
            _supervise(child, connection)
    address.unlink(missing_ok=True)
    address.parent.rmdir()
    os._exit(0)


def _supervise(child: int, connection: socket.socket) -> None:
    """Kill the fork if its stage is killed, and otherwise pass its exit status on."""
    with connection:
        finished = os.pidfd_open(child)
        if finished not in select.select([connection, finished], [], [])[0]:
            os.kill(child, signal.SIGKILL)
        os.close(finished)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with contextlib.suppress(OSError):
            connection.send(str(status if status >= 0 else 128 - status).encode())


def _main() -> None:
    gc.set_threshold(100_000)
    request, streams = _serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for stream, number in zip(streams, STREAMS, strict=True):
        os.dup2(stream, number)
        os.close(stream)
    stage, sys.argv[1:], os.environ["DVC_STAGE"] = request
    sys.path.insert(0, str(Path.cwd()))
    runpy.run_module(stage, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _main()
