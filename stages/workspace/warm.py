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
import struct
import subprocess
import sys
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
    return int(parent.ppid() if parent.name().endswith("sh") else parent.pid)


def _is_ours(connection: socket.socket) -> bool:
    """Any user can reach an abstract address, so each side asks who the other is."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("iII", credentials)[1] == os.getuid())


def hand_over() -> None:
    """Run a heavy stage in the helper, and exit. For any other, return."""
    stage, *arguments = sys.orig_argv[2:] or [""]
    heavy = stage.removeprefix("stages.") in STAGES and arguments
    if not (heavy and hasattr(os, "pidfd_open")):  # which is Linux: elsewhere a fork is not safe
        return
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    try:
        plan = json.loads(Path("data/plans", arguments[0], "train.json").read_bytes())
        if not (modules := [MODULES[name] for name in plan["libraries"] if name in MODULES]):
            return
        owner, settings = _dvc_process(), os.environ | {"DVC_STAGE": "", "_": ""}
        key = hashlib.sha256(repr([owner, Path.cwd(), sorted(settings.items())]).encode())
        if connection.connect_ex(address := f"\0ambistory-{key.hexdigest()}"):
            _start(address, os.pidfd_open(owner))
            connection.connect(address)
        if not _is_ours(connection):
            return
        request = json.dumps([modules, stage, arguments, os.environ["DVC_STAGE"]])
        socket.send_fds(connection, [request.encode()], STREAMS)
    except OSError:  # the stage can always run here
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the fork gets it too, and has cleaning up to do
    sys.exit(int(connection.recv(16) or 1))


def _start(address: str, owner: int) -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        kept = [listener.fileno(), owner]
        quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.Popen([sys.executable, "-P", __file__, *map(str, kept)], pass_fds=kept, **quiet)


def _serve(listener: socket.socket, owner: int) -> tuple[list[Any], list[int]]:
    """Until the owner ends. It returns only in a fork, with that one's request and streams."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while owner not in select.select([listener.fileno(), owner], [], [])[0]:
        with listener.accept()[0] as connection:
            if not _is_ours(connection):
                continue
            message, streams, _, _ = socket.recv_fds(connection, LONGEST_REQUEST, len(STREAMS))
            modules, *request = json.loads(message)
            with contextlib.suppress(Exception):  # the stage will meet it again, and say so
                list(map(importlib.import_module, modules))
            gc.freeze()
            if not (child := os.fork()):
                listener.close()
                return request, streams
            for stream in streams:
                os.close(stream)
            _supervise(child, connection)
    os._exit(0)


def _supervise(child: int, connection: socket.socket) -> None:
    """Kill the fork if its stage is killed, and otherwise pass its exit status on."""
    finished = os.pidfd_open(child)
    if finished not in select.select([connection.fileno(), finished], [], [])[0]:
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
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    stage, sys.argv[1:], os.environ["DVC_STAGE"] = request
    sys.path.insert(0, str(Path.cwd()))
    runpy.run_module(stage, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _main()
