"""The base of every system that is built on a pretrained encoder."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Self, TypeVar

import torch
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from ..core.artifacts import Artifacts
from ..core.errors import UserError
from ..core.params import RunConfig
from ..nn.checkpoints import EncoderConfig, layer_parameters, load_config, pin
from ..nn.devices import explaining_memory
from ..nn.loop import Task, Trainer, TrainingConfig
from ..nn.runtime import choose_runtime
from .base import Record, System

WEIGHTS = "weights.safetensors"


class NeuralConfig(RunConfig):
    """The seed, device and precision, and the checkpoint to start from."""

    encoder: EncoderConfig


def key_of(block: BaseModel, settings: BaseModel) -> str | None:
    """The dotted key at which some settings hold this very block, such as "pretraining"."""
    for key, value in settings:
        if value is block:
            return key
        if isinstance(value, BaseModel) and (inner := key_of(block, value)):
            return f"{key}.{inner}"
    return None


N = TypeVar("N", bound=NeuralConfig)
E = TypeVar("E")


class NeuralSystem(System[N]):
    """Seeds and builds a network, and saves the parameters that `build` leaves trainable.

    A family writes `build`, `fit` and `predict`. In `build` it can read `runtime`, the device and
    precision, and `model_config`, the checkpoint's own configuration. Afterwards `network` is what
    `build` returned, and `trained` holds its trainable parameters by name.
    """

    def __init__(self, name: str, config: N) -> None:
        super().__init__(name, config)
        config.encoder.checkpoint = pin(config.encoder.checkpoint)
        self.model_config = load_config(config.encoder.checkpoint)
        self.runtime = choose_runtime(config.device, config.precision, self.model_config)
        torch.manual_seed(config.seed)
        with explaining_memory(f"loading {name}"):
            self.network = self.build().to(self.runtime.device).eval()
        self.trained = {
            path: parameter
            for path, parameter in self.network.named_parameters()
            if parameter.requires_grad
        }

    @classmethod
    def restored(cls, name: str, config: N, folder: Path, artifacts: Artifacts) -> Self:
        """A system that is ready to predict. Building it leaves the caller's random state alone."""
        # torch also counts GPUs that its driver is too old for, and cannot read their state.
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        with torch.random.fork_rng(range(gpus)):
            return super().restored(name, config, folder, artifacts)

    @abstractmethod
    def build(self) -> nn.Module:
        """Make every module of the system, and return them under one parent."""

    def trainer(self, task: Task[E], config: TrainingConfig) -> Trainer[E]:
        """The training loop for a task, under one of the system's blocks of training settings."""
        return Trainer(task, config, self.runtime, key_of(config, self.config) or "training")

    def run_training(
        self, task: Task[E], config: TrainingConfig, train: Sequence[E], dev: Sequence[E]
    ) -> Record:
        """Train `task` on examples, keep its best epoch on dev, and return the curves.

        A killed run carries on from its last whole epoch, unless anything behind it has changed.
        """
        resume_key = (self.config, self.provenance(), self.artifacts.plan)
        return self.trainer(task, config).fit(
            self.name, self.config.seed, train, dev, resume_key, self.artifacts.resume
        )

    def save(self, folder: Path) -> None:
        """Write the trained parameters. The rest of the network comes from the checkpoint."""
        tensors = {name: p.detach().cpu().contiguous() for name, p in self.trained.items()}
        save_file(tensors, folder / WEIGHTS, self.weights_metadata())

    def weights_metadata(self) -> dict[str, str] | None:
        """Any texts to keep in the weights' file."""
        return None

    def load(self, folder: Path) -> None:
        """Read what `save` wrote, and refuse it unless its names and shapes fit this network."""
        try:
            tensors = load_file(folder / WEIGHTS)
        except SafetensorError as error:
            raise UserError(f"{folder / WEIGHTS} is damaged: {error}") from None
        saved = {(name, tensor.shape) for name, tensor in tensors.items()}
        expected = {(name, parameter.shape) for name, parameter in self.trained.items()}
        if saved != expected:
            differing, _ = min(saved ^ expected)
            raise UserError(f"{folder} does not fit {self.name} ({differing} differs): retrain it")
        self.network.load_state_dict(tensors, strict=False)
        self.network.eval()

    def provenance(self) -> Record:
        """The checkpoint's revision, the seed, the network's size, and what it ran on."""
        return {
            "checkpoint": self.config.encoder.checkpoint,
            "seed": self.config.seed,
            "trained_parameters": sum(p.numel() for p in self.trained.values()),
            "layer_parameters": layer_parameters(self.network),
            **self.runtime.describe(),
        }
