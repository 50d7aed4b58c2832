"""`ambistory compare`"""

import json
from argparse import Namespace

from ..core.errors import UserError
from ..inputs.gold import read_gold
from ..inputs.predictions import read_predictions
from ..results.intervals import Bootstrap


def main(arguments: Namespace) -> None:
    gold = read_gold(arguments.gold)
    if gold.homonyms is None:
        raise UserError(f"{gold.name} has no homonyms to resample: give the corpus file as --gold")
    first, second = (read_predictions(path, gold) for path in (arguments.a, arguments.b))
    found = Bootstrap(gold.labels, gold.homonyms).difference(first, second)
    if arguments.json:
        print(json.dumps({"difference": found.value, "low": found.low, "high": found.high}))
    elif found.value is None:
        print("B - A is undefined: one side is constant, so it has no Spearman correlation")
    elif found.low is None:
        print(f"B - A = {found.value:+.4f} combined, with too few homonyms for an interval")
    else:
        print(
            f"B - A = {found.value:+.4f} combined, 95% interval {found.low:+.4f} to"
            f" {found.high:+.4f}: B is {found.verdict}\n"
            "The interval resamples homonyms, and leaves out variation between seeds."
        )
