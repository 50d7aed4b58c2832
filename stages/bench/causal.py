"""The family `causal`, timed beside stock transformers with peft, and beside llama.cpp."""

import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from ..core.stories import Labelled
from ..nn.batching import BY_LENGTH
from ..nn.loop import Progress, Tally, Task, Trainer
from ..nn.runtime import Runtime, choose_runtime
from ..nn.stock import StockLayers
from ..systems.causal import Causal, CausalEncoder
from . import causal_workload, llama_cpp
from .timing import ROUNDS, hardware, seconds_of

Job = Callable[[Labelled], object]


class StockEncoder(CausalEncoder):
    """The same model and adapters, run by transformers and peft on padded batches."""

    batching = BY_LENGTH

    def _layers(self, model: Any, runtime: Runtime, dropout: float, frozen: int) -> Any:
        model.config.use_cache = False
        return StockLayers(model, runtime), 0


class StockCausal(Causal):
    """The same prompt, head, loss and optimiser, with none of our ways of running the model."""

    def build_causal_encoder(self, model: Any) -> CausalEncoder:
        """An encoder that reads every row whole."""
        return StockEncoder(model, self.config, self.config.adapters, self.runtime)

    def merge_adapters(self) -> None:
        """Add them to the weights, as ours are for prediction."""
        from peft.tuners.lora import LoraLayer

        for module in self.network.modules():
            if isinstance(module, LoraLayer):
                module.merge()


def training_job(system: Causal) -> Job:
    """One optimiser step on the rows."""
    task = Task(system.network, system.optimizer(), system.objective)
    trainer = Trainer(task, system.config.training, system.runtime)
    system.network.train()
    return lambda rows: trainer.step(system.set_ups(rows), Progress(0, 1, 0, 1), Tally())


def _predict(system: Causal, rows: Labelled) -> None:
    system.predict(rows.stories)


def _ask(server: llama_cpp.Server, system: Causal, rows: Labelled) -> None:
    """In the order that gives its prompt cache the most."""
    for ids in sorted(system.tokens(story).ids for story in rows.stories):
        server.next_tokens(ids)


@dataclass(frozen=True)
class Speed:
    """Rows a second in each round, by the clock and by the processor time that was used."""

    by_clock: list[float]
    by_cpu_time: list[float]


def _take_turns(jobs: Mapping[str, Job], cpu_seconds: Callable[[], float]) -> dict[str, Speed]:
    """Each way's speed, after a round to warm up."""
    speeds = {name: Speed([], []) for name in jobs}
    for round_ in tqdm(range(1 + ROUNDS), desc="timing"):
        rows = causal_workload.rows(round_)
        for name, job in jobs.items():
            before = cpu_seconds()
            elapsed = seconds_of(partial(job, rows))
            if round_:
                speeds[name].by_clock.append(len(rows.stories) / elapsed)
                speeds[name].by_cpu_time.append(len(rows.stories) / (cpu_seconds() - before))
    return speeds


def speed_up(ours: list[float], theirs: list[float]) -> float:
    """The median of each round's ratio, which a machine's slower spells affect the least."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


@dataclass(frozen=True)
class Comparison:
    """How many times as fast as a peer ours is at a job, by each measure of time."""

    job: str
    peer: str
    by_clock: float
    by_cpu_time: float


@dataclass(frozen=True)
class CausalTimings:
    """What `ambistory bench --causal` reports. `speeds` is by job, and then by way."""

    size: str
    hardware: str
    precision: str
    threads: int
    speeds: dict[str, dict[str, Speed]]
    comparisons: list[Comparison]


def _time_prediction(ours: Causal, stock: StockCausal, folder: Path) -> dict[str, Speed]:
    stock.merge_adapters()
    jobs: dict[str, Job] = {"stock": partial(_predict, stock), "ours": partial(_predict, ours)}
    if ours.runtime.device.type != "cpu" or not llama_cpp.is_installed():
        return _take_turns(jobs, time.process_time)
    precision = ours.runtime.precision
    model = llama_cpp.write_gguf(folder / "model.gguf", str(folder), precision)
    with llama_cpp.serving(model, precision) as server:
        jobs["llama.cpp"] = partial(_ask, server, ours)
        return _take_turns(jobs, lambda: time.process_time() + server.cpu_seconds())


def measure_causal(size: str, device: str, precision: str) -> CausalTimings:
    """Time a step of training, and then prediction, with a random model of that size."""
    runtime = choose_runtime(device, precision)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        causal_workload.write_checkpoint(folder, size, runtime.dtype)
        config = causal_workload.settings(folder, size, runtime)
        ours, stock = Causal("ours", config), StockCausal("stock", config)
        training = {"stock": training_job(stock), "ours": training_job(ours)}
        speeds = {
            "train": _take_turns(training, time.process_time),
            "predict": _time_prediction(ours, stock, folder),
        }
    comparisons = [
        Comparison(
            job,
            peer,
            speed_up(ways["ours"].by_clock, speed.by_clock),
            speed_up(ways["ours"].by_cpu_time, speed.by_cpu_time),
        )
        for job, ways in speeds.items()
        for peer, speed in ways.items()
        if peer != "ours"
    ]
    threads = torch.get_num_threads()
    return CausalTimings(size, hardware(runtime), runtime.precision, threads, speeds, comparisons)
