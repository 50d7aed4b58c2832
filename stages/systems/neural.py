"""The base of every system that is built on a pretrained encoder."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Self, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from ..core.artifacts import Artifacts
from ..core.errors import UserError
from ..core.params import RunConfig
from ..nn.checkpoints import EncoderConfig, layer_parameters, load_config, pin
from ..nn.loop import Task, Trainer, TrainingConfig
from ..nn.runtime import choose_runtime
from .base import Record, System

WEIGHTS = "weights.safetensors"


class NeuralConfig(RunConfig):
    encoder: EncoderConfig


N = TypeVar("N", bound=NeuralConfig)
E = TypeVar("E")


class NeuralSystem(System[N]):
    """Seeds and builds a network, and saves the parameters that `build` leaves trainable."""

    def __init__(self, name: str, config: N) -> None:
        super().__init__(name, config)
        config.encoder.checkpoint = pin(config.encoder.checkpoint)
        self.model_config = load_config(config.encoder.checkpoint)
        self.runtime = choose_runtime(config.device, config.precision, self.model_config)
        torch.manual_seed(config.seed)
        self.network = self.build().to(self.runtime.device).eval()
        self.trained = {n: p for n, p in self.network.named_parameters() if p.requires_grad}

    @classmethod
    def restored(cls, name: str, config: N, folder: Path, artifacts: Artifacts) -> Self:
        """Leaves the caller's random numbers as they were."""
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            return super().restored(name, config, folder, artifacts)

    @abstractmethod
    def build(self) -> nn.Module:
        """Every module of the system, under one parent."""

    def run_training(
        self, task: Task[E], config: TrainingConfig, train: Sequence[E], dev: Sequence[E]
    ) -> Record:
        facts = (self.config, self.provenance(), self.artifacts.plan)
        trainer = Trainer(task, config, self.runtime)
        return trainer.fit(self.name, self.config.seed, train, dev, facts, self.artifacts.resume)

    def save(self, folder: Path) -> None:
        tensors = {name: p.detach().cpu().contiguous() for name, p in self.trained.items()}
        save_file(tensors, folder / WEIGHTS)

    def load(self, folder: Path) -> None:
        try:
            tensors = load_file(folder / WEIGHTS)
        except SafetensorError as error:
            raise UserError(f"{folder / WEIGHTS} is damaged: {error}") from None
        shapes = [{(n, t.shape) for n, t in side.items()} for side in (tensors, self.trained)]
        if odd := sorted(shapes[0] ^ shapes[1]):
            raise UserError(f"{folder} does not fit {self.name} ({odd[0][0]} differs): retrain it")
        self.network.load_state_dict(tensors, strict=False)
        self.network.eval()

    def provenance(self) -> Record:
        return {
            "checkpoint": self.config.encoder.checkpoint,
            "seed": self.config.seed,
            "trained_parameters": sum(p.numel() for p in self.trained.values()),
            "layer_parameters": layer_parameters(self.network),
            **self.runtime.describe(),
        }
