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
    """Keyed by all that determines a run, so that a changed run never picks up an old state.

    Without a folder, nothing is kept.
    """

    def __init__(
        self, folder: Path | None, name: str, facts: Iterable[object], start: Iterable[Tensor]
    ) -> None:
        digest = hashlib.sha256()
        for fact in facts:
            digest.update(repr(fact).encode())
        for tensor in start:
            digest.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
        self.path = folder and folder / f"{name}-{digest.hexdigest()[:16]}" / "state.pt"

    def read(self) -> dict[str, Any] | None:
        if not self.path or not self.path.is_file():
            return None
        state: dict[str, Any] = torch.load(self.path, map_location="cpu", weights_only=True)
        return state

    def write(self, state: dict[str, Any]) -> None:
        if self.path:
            with staged(self.path) as draft:
                torch.save(state, draft)

    def discard(self) -> None:
        if self.path:
            shutil.rmtree(self.path.parent, ignore_errors=True)
