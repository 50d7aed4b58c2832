"""The base of every system that is built on a pretrained encoder."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from ..core.errors import UserError
from ..core.params import RunConfig
from ..core.sources import code_hash
from ..nn.checkpoints import EncoderConfig, pin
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
        self.runtime = choose_runtime(config.device, config.precision)
        config.encoder.checkpoint = pin(config.encoder.checkpoint)
        torch.manual_seed(config.seed)
        self.network = self.build().to(self.runtime.device).eval()
        self.trained = {n: p for n, p in self.network.named_parameters() if p.requires_grad}

    @abstractmethod
    def build(self) -> nn.Module:
        """Every module of the system, under one parent."""

    def run_training(
        self, task: Task[E], config: TrainingConfig, train: Sequence[E], dev: Sequence[E]
    ) -> Record:
        facts = (self.config, self.provenance(), code_hash(Path(inspect.getfile(type(self)))))
        trainer = Trainer(task, config, self.runtime)
        return trainer.fit(self.name, self.config.seed, train, dev, facts)

    def save(self, folder: Path) -> None:
        tensors = {name: p.detach().cpu().contiguous() for name, p in self.trained.items()}
        save_file(tensors, folder / WEIGHTS)

    def load(self, folder: Path) -> None:
        tensors = load_file(folder / WEIGHTS)
        if odd := sorted(tensors.keys() ^ self.trained.keys()):
            raise UserError(f"{folder} does not fit {self.name} ({odd[0]} differs): retrain it")
        self.network.load_state_dict(tensors, strict=False)
        self.network.eval()

    def provenance(self) -> Record:
        return {
            "checkpoint": self.config.encoder.checkpoint,
            "seed": self.config.seed,
            "trained_parameters": sum(p.numel() for p in self.trained.values()),
            **self.runtime.describe(),
        }
