"""`ambistory bench`"""

import json
from argparse import Namespace

from ..bench.timing import measure

NOTES = {"ours_cached": "  (another job: the lower half is frozen and cached)"}


def main(arguments: Namespace) -> None:
    result = measure(arguments.size, arguments.device, arguments.precision)
    if arguments.json:
        print(json.dumps(result, indent=2))
        return
    print("DeBERTa-v3 {size}, {precision}, {hardware}, {threads} threads".format(**result))
    for job in ("train", "predict"):
        for name, rate in result[job].items():
            speed = "{median:8.2f} rows/s ({low:.2f} to {high:.2f})".format(**rate)
            peak = f", peak {result['peak_megabytes'][name]:.0f} MB" if job == "train" else ""
            print(f"{job:8}{name:12}{speed}{peak}{NOTES.get(name, '')}")
    print(
        "training: {train_vs_authors:.1f}× authors, {train_vs_stock:.2f}× stock, and"
        " {share_of_matmul:.0%} of the matrix-multiply rate ({matmul_gflops:.0f} GFLOP/s)\n"
        "prediction: {predict_vs_stock:.2f}× stock".format(**result)
    )
