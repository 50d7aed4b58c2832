"""Lets `prefect deployment run nightly` leave out the flow's name, which the CLI insists on."""

import sys
from typing import Any

from prefect.plugins import register_hook

SHORT, FULL = "nightly", "ambistory/nightly"


@register_hook
def setup_environment(*, ctx: Any) -> None:
    words = [i for i, word in enumerate(sys.argv) if word in ("deployment", "run", SHORT)]
    if [sys.argv[i] for i in words[:3]] == ["deployment", "run", SHORT]:
        sys.argv[words[2]] = FULL
