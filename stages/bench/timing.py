"""Timing the ways in turn. Each has a process of its own, and so its own peak memory."""

import multiprocessing
import platform
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from ..core.stories import Labelled
from ..nn.runtime import Runtime, choose_runtime, reuse_freed_memory
from ..systems.dynaord import DynaOrdConfig
from . import workload
from .ways import STEP_ROWS, OpenVino, Ours, Stock, Way

TRAINING = ("authors", "stock", "ours", "ours_cached")
WITH_DROPOUT = ("stock_dropout", "ours_dropout")
PAPER_DROPOUT = 0.1  # in the encoder. The `cpu` profile has none.
ROUNDS = 3
RANK = 32

_way: Way  # the one that this worker process holds


def paper_config(
    checkpoint: Path, size: str, runtime: Runtime, frozen: int = 0, dropout: float = 0
) -> DynaOrdConfig:
    encoder = {"checkpoint": str(checkpoint), "max_length": 512, "frozen_layers": frozen}
    targets = ["query", "key", "value", "attention_output"]
    return DynaOrdConfig.model_validate(
        {
            "seed": 42,
            "device": str(runtime.device),
            "precision": runtime.precision,
            "encoder": {**encoder, "layers": workload.SIZES[size][1]},
            "encoder_dropout": dropout,
            "head_dropout": 0.4,
            "weight_decay": 0.15,
            "schedule_by": "epoch",
            "lora": {"rank": RANK, "alpha": 128, "dropout": 0.05, "targets": targets},
            "loss": {
                "alpha_0": 1,
                "alpha_T": 0.7,
                "beta_0": 0.1,
                "beta_T": 0.4,
                "regression": "mse",
            },
            "training": {
                "epochs": 1,
                "batch_size": STEP_ROWS,
                "learning_rate": 8e-5,
                "clip_norm": 1,
            },
        }
    )


def _start(job: str, name: str, folder: Path, size: str, runtime: Runtime) -> None:
    global _way
    reuse_freed_memory()  # for every way alike
    frozen = workload.SIZES[size][1] // 2 if name == "ours_cached" else 0
    dropout = PAPER_DROPOUT if name in WITH_DROPOUT else 0
    config, rows = paper_config(folder, size, runtime, frozen, dropout), workload.rows()
    if name.startswith("ours"):
        _way = Ours(config, rows, folder / "states")
    elif name == "openvino":
        _way = OpenVino(config, runtime)
    else:
        _way = Stock(config, runtime, authors=name == "authors")
    # The authors' batches all have one shape, so one of them warms it up.
    warm_up = Labelled(rows.stories[:2], rows.labels[:2]) if name == "authors" else rows
    getattr(_way, job)(warm_up)


def _predicting(runtime: Runtime) -> list[str]:
    has_peer = runtime.device.type == "cpu" and find_spec("openvino")
    return ["stock", "ours", *["openvino"] * bool(has_peer)]


def seconds_of(work: Callable[[], object]) -> float:
    """By the clock, and including whatever it left a GPU to do."""
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def _rows_per_second(job: str) -> float:
    rows = workload.rows()
    return len(rows.stories) / seconds_of(lambda: getattr(_way, job)(rows))


def _matmul_rate(runtime: Runtime) -> float:
    """The best of several large square products, in operations a second."""
    size = 2048 if runtime.device.type == "cpu" else 8192
    left, right, out = torch.randn(3, size, size, device=runtime.device).to(runtime.dtype)
    return 2 * size**3 / min(seconds_of(lambda: torch.mm(left, right, out=out)) for _ in range(6))


def _peak_megabytes() -> float:
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated() / 2**20
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def hardware(runtime: Runtime) -> str:
    if runtime.device.type == "cuda":
        return torch.cuda.get_device_name(runtime.device)
    return str(torch.cpu.get_capabilities().get("cpu_name") or platform.machine())


def _spread(values: list[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "low": min(values), "high": max(values)}


def ratios(
    rates: dict[tuple[str, str], list[float]], flops_per_row: float, matmul: list[float]
) -> dict[str, float | None]:
    """From each round's rows a second, by job and way, and its matrix-multiply rate."""
    median = {job: statistics.median(values) for job, values in rates.items()}
    peer = median.get(("predict", "openvino"))
    return {
        "matmul_gflops": statistics.median(matmul) / 1e9,
        "train_vs_authors": median["train", "ours"] / median["train", "authors"],
        "train_vs_stock": median["train", "ours"] / median["train", "stock"],
        "train_vs_stock_dropout": median["train", "ours_dropout"]
        / median["train", "stock_dropout"],
        "predict_vs_stock": median["predict", "ours"] / median["predict", "stock"],
        "predict_vs_openvino": peer and median["predict", "ours"] / peer,
        "share_of_matmul": median["train", "ours"] * flops_per_row / statistics.median(matmul),
    }


def measure(size: str, device: str, precision: str) -> dict[str, Any]:
    runtime = choose_runtime(device, precision)
    # Only ways that are compared run side by side, or they would need over 20 GB.
    groups = [("train", TRAINING), ("train", WITH_DROPOUT), ("predict", _predicting(runtime))]
    rates: dict[tuple[str, str], list[float]] = {(j, n): [] for j, names in groups for n in names}
    matmul, spawn = [], multiprocessing.get_context("spawn")
    peaks: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        # Not here: a child starts with its parent's peak memory.
        with ProcessPoolExecutor(1, spawn) as writer:
            writer.submit(workload.write_checkpoint, Path(scratch), size).result()
        for job, names in groups:
            with ExitStack() as stack:
                workers = {n: stack.enter_context(ProcessPoolExecutor(1, spawn)) for n in names}
                for name, worker in tqdm(workers.items(), desc="warming up"):
                    worker.submit(_start, job, name, Path(scratch), size, runtime).result()
                for _ in tqdm(range(ROUNDS), desc="timing"):
                    for name, worker in workers.items():
                        rates[job, name].append(worker.submit(_rows_per_second, job).result())
                    if names == TRAINING:
                        matmul.append(_matmul_rate(runtime))
                for name, worker in workers.items():
                    peaks.setdefault(name, worker.submit(_peak_megabytes).result())
    flops_per_row = workload.training_flops(size, RANK) / len(workload.LENGTHS)
    return {
        "size": size,
        "hardware": hardware(runtime),
        **runtime.describe(),
        **{
            job: {name: _spread(values) for (of, name), values in rates.items() if of == job}
            for job in ("train", "predict")
        },
        "peak_megabytes": peaks,
        **ratios(rates, flops_per_row, matmul),
    }
