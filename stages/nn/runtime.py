"""The device and precision of a run."""

import ctypes
import platform
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch

from ..core.errors import UserError

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
LIBRARIES = ("torch", "transformers", "peft", "sentence-transformers")


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        return DTYPES[self.precision]

    def autocast(self) -> torch.autocast:
        mixed = self.precision != "fp32"
        return torch.autocast(self.device.type, self.dtype if mixed else None, enabled=mixed)

    def fp32(self) -> torch.autocast:
        """For heads and losses, which half precision would round to a few hundred values."""
        return torch.autocast(self.device.type, enabled=False)

    def describe(self) -> dict[str, Any]:
        return {
            "device": self.device.type,
            "precision": self.precision,
            "threads": torch.get_num_threads(),
            "libraries": {name: version(name) for name in LIBRARIES},
        }


def best_precision(device: str, model_type: str) -> str:
    if device == "cuda":
        return "bf16" if model_type == "t5" else "fp16"  # T5 overflows in FP16
    # Emulated bf16 is several times slower than fp32.
    native_bf16 = device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return "bf16" if native_bf16 else "fp32"


def choose_runtime(device: str, precision: str, model_config: Any = None) -> Runtime:
    gpus = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if device == "auto":
        device = next((kind for kind, count in gpus.items() if count), "cpu")
    chosen = torch.device(device)
    if (chosen.index or 0) >= gpus.get(chosen.type, 1):
        raise UserError(f"params.yaml: device is {device}, but torch finds no such GPU")
    if precision == "auto":
        precision = best_precision(chosen.type, getattr(model_config, "model_type", ""))
    if precision == "fp16" and chosen.type != "cuda":
        raise UserError("params.yaml: precision fp16 needs a GPU with CUDA; use auto, bf16 or fp32")
    reuse_freed_memory()
    return Runtime(chosen, precision)


def reuse_freed_memory() -> None:
    """glibc returns each large tensor to the kernel, and faulting it in again costs a fifth."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_threshold, 2**29)
