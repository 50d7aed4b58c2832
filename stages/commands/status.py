"""`ambistory status`"""

import json
from argparse import Namespace
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

from ..runs.remedies import VERIFY, Remedies, StaleResult, by_reasons, duration
from ..runs.status import Status


def describe(stale: list[StaleResult]) -> str:
    """The stale results by command, with `verify` first since it can spare the others."""
    by_command: dict[str, list[StaleResult]] = defaultdict(list)
    for result in sorted(stale, key=lambda result: result.command != VERIFY):
        by_command[result.command].append(result)
    paragraphs = []
    for command, results in by_command.items():
        heading = f"`{command}`, in {duration([result.minutes for result in results])}"
        if command == VERIFY:
            again = duration([result.minutes_to_run_again for result in results])
            heading += f" (running these again would take {again})"
        lines = [f"{heading}:"]
        for group in by_reasons(results):
            lines.append(f"  {', '.join(result.name for result in group)}")
            lines += [f"    {reason}" for reason in group[0].reasons]
        paragraphs.append("\n".join(lines))
    return "\n\n".join(paragraphs) or "Nothing is stale."


def main(arguments: Namespace) -> None:
    stale = Remedies(Status(Path())).everything()
    print(json.dumps(list(map(asdict, stale))) if arguments.json else describe(stale))
