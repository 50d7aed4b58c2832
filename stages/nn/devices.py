"""Which device a run gets, and what to say when a GPU is unusable or full.

As a script it names the GPU that `auto` would take, and fails if there is none.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor

from ..core.errors import UserError, run, warn

# How CUDA, cuBLAS, a Mac and the CPU's allocator each say it.
OUT_OF_MEMORY = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "can't allocate memory")
SMALLER_MODEL = (
    "set `precision` to auto if it is fp32, choose a smaller `encoder.checkpoint`, or choose a"
    " `device` with more free memory"
)


def cuda_fault(device: torch.device) -> str | None:
    """Why torch cannot compute on a GPU that it counts, or None if it can.

    Only running a kernel shows both a driver and a card that are too old for this build of torch.
    """
    with warnings.catch_warnings(action="ignore"):  # the error says the same
        try:
            torch.ones(1, device=device).item()
        except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
            return str(error).strip().partition("\n")[0]
    return None


@cache
def _warn_once(message: str) -> None:
    warn(message)


def choose_device(setting: str) -> torch.device:
    """The device that the `device` setting stands for. A GPU that it names must be usable.

    `auto` takes CUDA, then a Mac's GPU, then the CPU. It warns of a GPU that it has to pass over.
    """
    if setting == "auto":
        return _best_device()
    device = torch.device(setting)
    if device.type == "cpu":
        return device
    count = torch.cuda.device_count() if device.type == "cuda" else _mac_gpus()
    if (device.index or 0) >= count:
        raise UserError(f"params.yaml: device is {setting}, but torch finds no such GPU")
    if device.type == "cuda" and (fault := cuda_fault(device)):
        raise UserError(f"params.yaml: device is {setting}, but torch cannot use it: {fault}")
    return device


def _mac_gpus() -> int:
    return int(torch.backends.mps.is_available())


def _best_device() -> torch.device:
    if torch.cuda.device_count():
        gpu = torch.device("cuda")
        if not (fault := cuda_fault(gpu)):
            return gpu
        _warn_once(f"using the CPU, since torch cannot use this machine's GPU: {fault}")
    return torch.device("mps" if _mac_gpus() else "cpu")


def require_gpu() -> str:
    """The name of the GPU that `auto` takes. Raises a `UserError` that says why there is none."""
    if _mac_gpus():
        return "this Mac's GPU"
    if not torch.backends.cuda.is_built() and not torch.cuda.device_count():
        fault: str | None = f"torch {torch.__version__} is built for CPUs only"
    elif not torch.cuda.device_count():
        fault = "torch finds none"
    else:
        fault = cuda_fault(torch.device("cuda"))
    if fault:
        raise UserError(f"this needs a GPU, and would take days on a CPU (docs/gpu.md): {fault}")
    return torch.cuda.get_device_name()


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """A copy on the device, which on CUDA does not wait for the work that is queued there."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def in_one_copy(tensors: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """Tensors of one dtype on the device, by a single copy from the host."""
    joined = to_device(torch.cat([tensor.flatten() for tensor in tensors]), device)
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]


@contextmanager
def explaining_memory(task: str, remedies: str = SMALLER_MODEL) -> Iterator[None]:
    """Turns running out of memory in a `task`, such as "training", into a `UserError`.

    Its message names the `remedies`, which are the settings that would help.
    """
    try:
        yield
    except RuntimeError as error:
        if not any(words in str(error) for words in OUT_OF_MEMORY):
            raise
        # What follows the first three sentences is advice on torch's allocator.
        cause = ". ".join(str(error).strip().partition("\n")[0].split(". ")[:3])
        raise UserError(f"{task} ran out of memory ({cause}). To use less, {remedies}") from None


if __name__ == "__main__":
    run(lambda: print(f"Using {require_gpu()}"))
