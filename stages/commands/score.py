"""`ambistory score`"""

import json
from argparse import Namespace
from dataclasses import asdict

from ..stats.intervals import METRICS
from ..stats.scoring import evaluate


def main(arguments: Namespace) -> None:
    found = evaluate(arguments.file, arguments.gold)
    if arguments.json:
        print(json.dumps(asdict(found)))
        return
    for metric in METRICS:
        value, bounds = getattr(found, metric), found.intervals.get(metric)
        shown = "undefined, as one side is constant" if value is None else f"{value:.4f}"
        print(
            f"{metric:10}{shown}"
            + ("  95% interval {:.4f} to {:.4f}".format(*bounds) if bounds else "")
        )
    print(f"{'n':10}{found.n}")
