"""The ways of `ambistory bench`, all in this process, which spares ten others their imports."""

import statistics
import time

import pytest
import torch

from stages.bench import workload
from stages.bench.timing import PAPER_DROPOUT, paper_config
from stages.bench.ways import Ours, Stock
from stages.nn.runtime import choose_runtime
from tests.gpu.paper import DEVICE, SIZE

MODEL, ROUNDS = ("large", 5) if SIZE == "full" else ("tiny", 1)
RUNTIME = choose_runtime("auto", "auto")
ROWS = workload.rows()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    workload.write_checkpoint(folder, MODEL)
    return folder


def rows_per_second(job):
    start = time.perf_counter()
    job(ROWS)
    torch.ones(1, device=DEVICE).item()  # waits for the device
    return len(ROWS.stories) / (time.perf_counter() - start)


def race(what, jobs, rounds=ROUNDS):
    """A line on the jobs' speeds. After a warm-up they take turns, and the first is ours."""
    rates = {name: [] for name in jobs}
    for _ in range(1 + rounds):
        for name, job in jobs.items():
            rates[name].append(rows_per_second(job))
    timed = {name: values[1:] for name, values in rates.items()}
    ours, other = map(statistics.median, timed.values())
    speeds = [
        f"{name} {statistics.median(values):.1f} ({min(values):.1f} to {max(values):.1f})"
        for name, values in timed.items()
    ]
    return f"rows/s  {MODEL} {RUNTIME.precision} {what}: {', '.join(speeds)}: {ours / other:.2f}×"


@pytest.mark.parametrize("dropout", [0.0, PAPER_DROPOUT])
def test_speed_beside_stock(dropout, folder, tmp_path, record_property):
    config = paper_config(folder, MODEL, RUNTIME, dropout=dropout)
    ours, stock = Ours(config, ROWS, tmp_path), Stock(config, RUNTIME, authors=False)
    training = {"ours": ours.train, "stock": stock.train}
    record_property("figure", race(f"train, dropout {dropout}", training))
    if not dropout:
        record_property("figure", race("predict", {"ours": ours.predict, "stock": stock.predict}))
    for way in (ours, stock):
        assert all(1 <= rating <= 5 for rating in way.predict(ROWS))
