"""`ambistory bench`"""

import json
import statistics
from argparse import Namespace
from dataclasses import asdict

NOTES = {
    "ours_cached": "  (another job: the lower half is frozen and cached)",
    **dict.fromkeys(("stock_dropout", "ours_dropout"), "  (with the paper's encoder dropout)"),
}


def encoders(arguments: Namespace) -> None:
    from ..bench.timing import measure

    result = measure(arguments.size, arguments.device, arguments.precision)
    if arguments.json:
        print(json.dumps(result, indent=2))
        return
    print("DeBERTa-v3 {size}, {precision}, {hardware}, {threads} threads".format(**result))
    for job in ("train", "predict"):
        for name, rate in result[job].items():
            speed = "{median:8.2f} rows/s ({low:.2f} to {high:.2f})".format(**rate)
            peak = f", peak {result['peak_megabytes'][name]:.0f} MB" if job == "train" else ""
            print(f"{job:8}{name:14}{speed}{peak}{NOTES.get(name, '')}")
    peer = result["predict_vs_openvino"]
    print(
        "training: {train_vs_authors:.1f}× authors, {train_vs_stock:.2f}× stock"
        " ({train_vs_stock_dropout:.2f}× with the paper's dropout), and {share_of_matmul:.0%} of"
        " the matrix-multiply rate ({matmul_gflops:.0f} GFLOP/s)\n"
        "prediction: {predict_vs_stock:.2f}× stock".format(**result)
        + (f", {peer:.2f}× OpenVINO" if peer else "; the `openvino` extra adds a peer on a CPU")
    )


def causal(arguments: Namespace) -> None:
    """Time the family `causal` beside its peers."""
    from ..bench.causal import measure_causal

    found = measure_causal(arguments.size, arguments.device, arguments.precision)
    if arguments.json:
        print(json.dumps(asdict(found), indent=2))
        return
    print(f"Llama {found.size}, {found.precision}, {found.hardware}, {found.threads} threads")
    for job, ways in found.speeds.items():
        for way, speed in ways.items():
            clock, cpu = statistics.median(speed.by_clock), statistics.median(speed.by_cpu_time)
            print(f"{job:8}{way:10}{clock:8.2f} rows/s by the clock, {cpu:.2f} by processor time")
    for ratio in found.comparisons:
        print(
            f"{ratio.job}: {ratio.by_clock:.2f}× {ratio.peer} by the clock,"
            f" {ratio.by_cpu_time:.2f}× by processor time"
        )


def commands(arguments: Namespace) -> None:
    from ..bench.commands import measure_commands

    timings = measure_commands(arguments.system)
    if arguments.json:
        print(json.dumps(list(timings), indent=2))
        return
    for timing in timings:
        memory = f"{timing['megabytes']:8.0f} MB" if timing["megabytes"] else ""
        print("{what:32}{input:22}{seconds:8.2f} s".format(**timing) + memory, flush=True)


def requests(arguments: Namespace) -> None:
    from ..bench.concurrency import measure_requests

    result = measure_requests()
    summary = (
        "{rows} rows at {delay} s each: {seconds_at_1:.1f} s one at a time, {seconds_at_16:.1f} s"
        " sixteen at a time, which is {concurrent_vs_serial:.1f}× as fast"
    )
    print(json.dumps(result, indent=2) if arguments.json else summary.format(**result))


def main(arguments: Namespace) -> None:
    if arguments.commands:
        commands(arguments)
    elif arguments.requests:
        requests(arguments)
    elif arguments.causal:
        causal(arguments)
    else:
        encoders(arguments)
