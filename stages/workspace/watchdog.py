"""Runs a command, and kills its whole process group if whoever started us dies.

Killing `dvc` alone would leave its stage running, to corrupt the next run's output. The parent
holds our standard input open, so its end reaches us even after a `kill -9`.
"""

import os
import signal
import subprocess
import sys
import threading


def _die_with_parent() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_die_with_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: None)  # the command gets it too, and we outlast it
    sys.exit(subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL))
