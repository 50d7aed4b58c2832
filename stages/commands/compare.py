"""`ambistory compare`"""

import json
from argparse import Namespace
from dataclasses import asdict

from ..results.intervals import METRICS
from ..results.scoring import Difference, compare


def describe(found: Difference) -> str:
    if found.difference is None:
        return "undefined: one side is constant, so it has no Spearman correlation"
    if found.low is None:
        return f"{found.difference:+.4f}, with too few homonyms for an interval"
    return (
        f"{found.difference:+.4f}, 95% interval {found.low:+.4f} to {found.high:+.4f},"
        f" p = {found.p:.3f}: B is {found.verdict}"
    )


def main(arguments: Namespace) -> None:
    found = compare(arguments.a, arguments.b, arguments.gold)
    if arguments.json:
        print(json.dumps(asdict(found)))
        return
    for metric in METRICS:
        print(f"{metric:10}B - A = {describe(getattr(found, metric))}")
    print("The intervals resample homonyms, and leave out variation between seeds.")
