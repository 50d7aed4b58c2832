"""Ending a stage whose DVC was killed, so that it neither trains on nor writes under another."""

import os
import threading
import time
from contextlib import suppress

import psutil

POLL_SECONDS = 0.5


def end_with_dvc() -> None:
    """Exit once the process that started this stage has gone."""
    dvc = psutil.Process(os.getppid())
    if dvc.name().endswith("sh"):  # DVC runs a stage through a shell, which may have stayed
        dvc = dvc.parent() or dvc

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while dvc.is_running() and dvc.status() != psutil.STATUS_ZOMBIE:
                time.sleep(POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
