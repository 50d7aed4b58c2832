"""The one training loop."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import torch
from torch import Tensor, nn

from ..core.errors import UserError
from ..core.metrics import harmonic, score
from ..core.params import Count, Fraction, Positive, Strict
from ..core.progress import chunks, progress_bar
from ..core.stories import Label
from .batching import shuffled_batches
from .devices import SMALLER_MODEL, explaining_memory
from .encoder import Encoder
from .resume import ResumeState
from .runtime import Runtime

E = TypeVar("E")

LOSS_POINTS = 60  # in a run's record, however many steps it took


class TrainingConfig(Strict):
    """A `training` block of params.yaml. A step takes `accumulation` batches of `batch_size`."""

    epochs: Count
    batch_size: Count
    learning_rate: Positive
    accumulation: Count = 1
    max_steps: Count | None = None  # optimiser steps in an epoch
    patience: Count | None = None
    warmup: Fraction = 0.0
    scheduler: Literal["constant", "cosine"] = "constant"
    clip_norm: Positive | None = None
    gradient_checkpointing: bool = False


@dataclass(frozen=True)
class Progress:
    """How far training has come: the epoch and optimiser step, from 0, and how many there are."""

    epoch: int
    epochs: int
    step: int
    steps: int


@dataclass
class Outcome:
    """A batch's mean loss, its ratings if it has any, and values to log beside them."""

    loss: Tensor
    predictions: Sequence[float] = ()
    labels: Sequence[Label] = ()
    notes: dict[str, float] = field(default_factory=dict)


@dataclass
class Task(Generic[E]):
    """What a system gives the loop. The optimiser's parameters are the ones trained and kept."""

    network: nn.Module
    optimizer: torch.optim.Optimizer
    objective: Callable[[Sequence[E], Progress], Outcome]
    length: Callable[[E], int] | None = None  # for systems that pad: batch similar lengths
    before_step: Callable[[Progress], None] | None = None


def rate_factor(config: TrainingConfig, step: int, steps: int) -> float:
    """The share of the learning rate at a step: linear warm-up, then the scheduler's curve."""
    warmup = math.ceil(config.warmup * steps)
    if step < warmup:
        return (step + 1) / warmup
    if config.scheduler == "constant":
        return 1.0
    return (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def memory_remedies(config: TrainingConfig, block: str) -> str:
    """Advice on the settings that would save memory. `block` is the key of `config` among them."""
    remedies = []
    if not config.gradient_checkpointing:
        remedies.append(f"set `{block}.gradient_checkpointing` to true")
    if config.batch_size > 1:
        remedies.append(
            f"lower `{block}.batch_size` from {config.batch_size} and raise"
            f" `{block}.accumulation` to match"
        )
    return ", ".join([*remedies, SMALLER_MODEL])


def mean_losses(marks: Sequence[tuple[float, int]], parts: int) -> list[float]:
    """The loss in each of up to `parts` even stretches, from running totals and counts."""
    steps = len(marks) - 1
    ends = sorted({steps * part // parts for part in range(parts + 1)})
    losses = []
    for start, end in pairwise(ends):
        (total_before, count_before), (total, count) = marks[start], marks[end]
        losses.append(round((total - total_before) / (count - count_before), 4))
    return losses


class Tally:
    """Loss and scores over many batches."""

    def __init__(self) -> None:
        self.total, self.count = 0.0, 0
        self.predictions: list[float] = []
        self.labels: list[Label] = []
        self.notes: dict[str, float] = {}

    def add(self, outcome: Outcome, size: int) -> None:
        """Count the outcome of a batch of `size` examples."""
        self.total += outcome.loss.item() * size
        self.count += size
        self.predictions.extend(outcome.predictions)
        self.labels.extend(outcome.labels)
        self.notes = outcome.notes

    def merit(self) -> float:
        """What the best epoch has most of: the combined score, or without ratings, less loss."""
        return harmonic(score(self.predictions, self.labels)) if self.labels else -self.total

    def summary(self, split: str) -> dict[str, Any]:
        """The mean loss and any scores, under keys such as `dev_loss`."""
        values: dict[str, Any] = {"loss": self.total / self.count}
        if self.labels:
            values.update(score(self.predictions, self.labels))
        return {f"{split}_{key}": value for key, value in values.items()}


class Trainer(Generic[E]):
    """Trains a task's network: `fit` is a whole run, made of `step` and `evaluate`.

    `block` is the key of `config` among the system's settings, for errors to name.
    """

    def __init__(
        self, task: Task[E], config: TrainingConfig, runtime: Runtime, block: str = "training"
    ) -> None:
        self.task, self.config, self.runtime, self.block = task, config, runtime, block
        self.scaler = torch.amp.GradScaler(runtime.device.type, enabled=runtime.precision == "fp16")
        groups = task.optimizer.param_groups
        self.base_rates = [group["lr"] for group in groups]
        optimised = {id(parameter) for group in groups for parameter in group["params"]}
        self.trained = {n: p for n, p in task.network.named_parameters() if id(p) in optimised}
        for module in task.network.modules():
            if isinstance(module, Encoder):
                module.layers.set_checkpointing(config.gradient_checkpointing)

    def _loss(self, batch: Sequence[E], progress: Progress, tally: Tally) -> Tensor:
        """A batch's mean loss, which is also added to the tally."""
        with self.runtime.autocast():
            outcome = self.task.objective(batch, progress)
        tally.add(outcome, len(batch))
        if not math.isfinite(tally.total):
            advice = "lower the learning rate"
            if self.runtime.precision == "fp16":
                advice += ", or set precision to bf16 or fp32"
            elif self.runtime.precision == "bf16":
                advice += ", or set precision to fp32"
            raise UserError(f"the loss became {tally.total}, so nothing was saved: {advice}")
        return outcome.loss

    def step(self, examples: Sequence[E], progress: Progress, tally: Tally) -> None:
        """One optimiser step, accumulated over micro-batches."""
        task, optimizer = self.task, self.task.optimizer
        if task.before_step:
            task.before_step(progress)
        factor = rate_factor(self.config, progress.step, progress.steps)
        for group, rate in zip(optimizer.param_groups, self.base_rates, strict=True):
            group["lr"] = rate * factor
        with explaining_memory("training", memory_remedies(self.config, self.block)):
            for batch in chunks(examples, self.config.batch_size):
                loss = self._loss(batch, progress, tally)
                self.scaler.scale(loss * len(batch) / len(examples)).backward()
            if self.config.clip_norm:
                self.scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(self.trained.values(), self.config.clip_norm)
            self.scaler.step(optimizer)
        self.scaler.update()
        optimizer.zero_grad()

    def evaluate(self, examples: Sequence[E], progress: Progress) -> Tally:
        """The loss and scores on these examples, without dropout or gradients."""
        self.task.network.eval()
        if self.task.length:
            examples = sorted(examples, key=self.task.length)
        tally = Tally()
        remedies = (
            f"lower `{self.block}.batch_size` or `{self.block}.accumulation`, {SMALLER_MODEL}"
        )
        with torch.no_grad(), explaining_memory("scoring dev", remedies):
            for batch in chunks(examples, self.config.batch_size * self.config.accumulation):
                self._loss(batch, progress, tally)
        return tally

    def weights(self) -> dict[str, Tensor]:
        """A copy on the CPU of the parameters that train, by name."""
        return {name: p.detach().to("cpu", copy=True) for name, p in self.trained.items()}

    def fit(
        self,
        name: str,
        seed: int,
        train: Sequence[E],
        dev: Sequence[E],
        provenance: object,
        resume_in: Path | None = None,
    ) -> dict[str, Any]:
        """Train, leave the network at its best epoch on dev, and return the curves.

        `provenance` is whatever else determines the run, for the key of its state in `resume_in`.
        """
        task, config = self.task, self.config
        step_size = config.batch_size * config.accumulation
        per_epoch = min(math.ceil(len(train) / step_size), config.max_steps or sys.maxsize)
        steps = per_epoch * config.epochs
        known = (provenance, seed, config, *train, *dev)
        resume = ResumeState(resume_in, name, known, self.trained.values())
        state: dict[str, Any] = {"curves": [], "best_merit": -math.inf, "chosen_epoch": 0}
        if saved := resume.read():
            task.network.load_state_dict(saved.pop("weights"), strict=False)
            task.optimizer.load_state_dict(saved.pop("optimizer"))
            self.scaler.load_state_dict(saved.pop("scaler"))
            state = saved
            print(f"{name}: resuming after epoch {len(state['curves'])}", file=sys.stderr)
        curves = state["curves"]

        def finished() -> bool:
            waited = len(curves) - state["chosen_epoch"]
            return len(curves) == config.epochs or waited == config.patience

        with progress_bar(name, steps, "step", done=len(curves) * per_epoch) as bar:
            while not finished():
                epoch = len(curves)
                # Seeding each epoch afresh is what makes a resumed run equal an unbroken one.
                torch.manual_seed((seed + 1) * 1_000_003 + epoch)
                task.network.train()
                seen, marks = Tally(), [(0.0, 0)]
                batches = shuffled_batches(train, step_size, task.length)[:per_epoch]
                for step, batch in enumerate(batches, start=epoch * per_epoch):
                    progress = Progress(epoch, config.epochs, step, steps)
                    self.step(batch, progress, seen)
                    marks.append((seen.total, seen.count))
                    bar.update()
                held_out = self.evaluate(dev, progress)
                point = {**seen.summary("train"), **held_out.summary("dev"), **seen.notes}
                losses = mean_losses(marks, max(LOSS_POINTS // config.epochs, 1))
                curves.append({"epoch": epoch + 1, "step": step + 1, **point, "losses": losses})
                shown = ", ".join(f"{k} {v:.3f}" for k, v in point.items() if v is not None)
                bar.write(f"{name}: epoch {epoch + 1}: {shown}", file=sys.stderr)
                weights = self.weights()
                if (merit := held_out.merit()) >= state["best_merit"]:
                    state |= {"best_merit": merit, "chosen_epoch": epoch + 1, "best": weights}
                if not finished():
                    optimizer, scaler = task.optimizer.state_dict(), self.scaler.state_dict()
                    resume.write(dict(state, weights=weights, optimizer=optimizer, scaler=scaler))
        task.network.load_state_dict(state["best"], strict=False)
        task.network.eval()
        resume.discard()
        return {"chosen_epoch": state["chosen_epoch"], "curves": curves}
