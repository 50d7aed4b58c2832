"""The state that lets a killed run carry on from its last finished epoch."""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..core.files import staged


class ResumeState:
    """One run's state, in a file under `folder`. Without a folder, nothing is kept.

    The file is named by the run's `inputs` and the weights that it starts from, so that a changed
    run never picks up an old state.
    """

    def __init__(
        self, folder: Path | None, name: str, inputs: Iterable[object], start: Iterable[Tensor]
    ) -> None:
        self.path: Path | None = None
        if folder is None:
            return
        digest = hashlib.sha256()
        for value in inputs:
            digest.update(repr(value).encode())
        for tensor in start:
            digest.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
        self.path = folder / f"{name}-{digest.hexdigest()[:16]}" / "state.pt"

    def read(self) -> dict[str, Any] | None:
        """What was last written, with its tensors on the CPU, or None if there is nothing."""
        if not self.path or not self.path.is_file():
            return None
        state: dict[str, Any] = torch.load(self.path, map_location="cpu", weights_only=True)
        return state

    def write(self, state: dict[str, Any]) -> None:
        """Replace the state, whole or not at all."""
        if self.path:
            with staged(self.path) as draft:
                torch.save(state, draft)

    def discard(self) -> None:
        """Delete the state, once the run has finished."""
        if self.path:
            shutil.rmtree(self.path.parent, ignore_errors=True)
