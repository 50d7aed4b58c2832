"""`ambistory compare`"""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from ..core.errors import UserError
from ..stats.intervals import METRICS
from ..stats.scoring import Comparison, Difference, compare


def describe(found: Difference, scope: str) -> str:
    """A difference in words, with its interval, p-value and verdict."""
    if found.difference is None:
        return "undefined: one side is constant, so it has no Spearman correlation"
    if found.low is None or found.p is None:
        return f"{found.difference:+.4f}, with too few homonyms for an interval"
    p = "p < 0.001" if found.p < 0.001 else f"p = {found.p:.3f}"
    return (
        f"{found.difference:+.4f}, 95% interval {found.low:+.4f} to {found.high:+.4f},"
        f" {p}: B is {found.verdict} {scope}"
    )


def _compared(arguments: Namespace) -> Comparison:
    if not arguments.gold:
        # Imported late, since DVC is slow to import and two files need none of it.
        from ..report.leaderboard import compare_rows
        from ..runs.status import Status

        return compare_rows(Status(Path()), arguments.a, arguments.b, arguments.split or "dev")
    if arguments.split:
        raise UserError("--split is for a workspace's rows, and --gold for files: give one")
    return compare(Path(arguments.a), Path(arguments.b), arguments.gold)


def main(arguments: Namespace) -> None:
    found = _compared(arguments)
    if arguments.json:
        print(json.dumps(asdict(found)))
        return
    for metric in METRICS:
        print(f"{metric:10}B - A = {describe(getattr(found, metric), found.scope)}")
    if found.covers_seeds:
        print("The intervals cover homonyms and seeds.")
        return
    known = "" if found.seed_sd is None else f", whose sd is {found.seed_sd:.4f} in combined"
    print(f"The intervals resample homonyms, and leave out variation between seeds{known}.")
