"""The device and precision of a run."""

import ctypes
import platform
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch

from ..core.errors import UserError
from .devices import choose_device

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
LIBRARIES = ("torch", "transformers", "peft", "sentence-transformers")
OVERFLOW_IN_FP16 = ("t5", "mt5", "umt5", "gemma3", "gemma3_text")  # by `model_type`


@dataclass(frozen=True)
class Runtime:
    """Where a model runs, and the working precision of its large products: a key of `DTYPES`."""

    device: torch.device
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        """The working precision, as torch names it."""
        return DTYPES[self.precision]

    def autocast(self) -> torch.autocast:
        """A context in which stock modules compute at the working precision."""
        mixed = self.precision != "fp32"
        return torch.autocast(self.device.type, self.dtype if mixed else None, enabled=mixed)

    def fp32(self) -> torch.autocast:
        """A context without autocast, for heads and losses, which half precision would round."""
        return torch.autocast(self.device.type, enabled=False)

    def describe(self) -> dict[str, Any]:
        """What a saved model records: device, precision, threads and the libraries' versions."""
        return {
            "device": self.device.type,
            "precision": self.precision,
            "threads": torch.get_num_threads(),
            "libraries": {name: version(name) for name in LIBRARIES},
        }


def best_precision(device: str, model_type: str, saved_in: torch.dtype | None = None) -> str:
    """What `precision: auto` means on a kind of device, for a checkpoint's type and dtype."""
    if device == "cuda":
        overflows = model_type in OVERFLOW_IN_FP16
        # A model that was trained in bf16 has never had to stay within FP16's range.
        wants_bf16 = overflows or saved_in == torch.bfloat16
        if wants_bf16 and torch.cuda.is_bf16_supported(including_emulation=False):
            return "bf16"
        return "fp32" if overflows else "fp16"
    # Emulated bf16 is several times slower than fp32.
    native_bf16 = device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return "bf16" if native_bf16 else "fp32"


def choose_runtime(device: str, precision: str, model_config: Any = None) -> Runtime:
    """What the settings `device` and `precision` mean here, for a checkpoint with this config."""
    chosen = choose_device(device)
    if precision == "auto":
        model_type = getattr(model_config, "model_type", "")
        precision = best_precision(chosen.type, model_type, getattr(model_config, "dtype", None))
    if precision == "fp16" and chosen.type != "cuda":
        raise UserError("params.yaml: precision fp16 needs a GPU with CUDA; use auto, bf16 or fp32")
    reuse_freed_memory()
    return Runtime(chosen, precision)


def reuse_freed_memory() -> None:
    """Tell glibc to keep large blocks, since faulting each tensor in anew costs a fifth."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_threshold, 2**29)
