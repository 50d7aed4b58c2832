"""`ambistory score`"""

import json
from argparse import Namespace

from ..core.metrics import score
from ..inputs.gold import read_gold
from ..inputs.predictions import read_predictions


def main(arguments: Namespace) -> None:
    gold = read_gold(arguments.gold)
    scores = score(read_predictions(arguments.file, gold), gold.labels)
    if arguments.json:
        print(json.dumps({**scores, "n": len(gold.ids)}))
        return
    for metric, value in scores.items():
        shown = "undefined, as one side is constant" if value is None else f"{value:.4f}"
        print(f"{metric:10}{shown}")
    print(f"{'n':10}{len(gold.ids)}")
