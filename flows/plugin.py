"""Lets the literal `prefect deployment run nightly` work at a workspace's root."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect.plugins import SetupResult, register_hook

SHORT, FULL = "nightly", "ambistory/nightly"
PORT_FILE = Path(".ambistory/port")  # kept by `ambistory serve --port`


def api_url(port: int) -> str:
    """The address of a Prefect server on loopback."""
    return f"http://127.0.0.1:{port}/api"


@register_hook
def setup_environment(*, ctx: Any) -> SetupResult | None:
    """Point the `prefect` command at the workspace's server, and let it take `nightly` alone."""
    # The command insists on the flow's name.
    words = [i for i, word in enumerate(sys.argv) if word in ("deployment", "run", SHORT)]
    if [sys.argv[i] for i in words[:3]] == ["deployment", "run", SHORT]:
        sys.argv[words[2]] = FULL
    if Path(sys.argv[0]).stem == "prefect" and not os.environ.get("PREFECT_API_URL"):
        with suppress(OSError, ValueError):
            return SetupResult(env={"PREFECT_API_URL": api_url(int(PORT_FILE.read_text()))})
    return None
