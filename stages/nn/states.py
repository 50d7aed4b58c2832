"""The output of frozen layers, kept on disk and read a row at a time."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..core.files import staged, write_json

INDEX, VALUES = "index.json", "states.bin"


@dataclass(frozen=True, order=True)
class Tokens:
    """One row of an encoder's input: each token's id, and which of a pair's texts it is from."""

    ids: tuple[int, ...]
    types: tuple[int, ...]

    @classmethod
    def of(cls, ids: Iterable[int]) -> "Tokens":
        """A row that is a single text, so that every token has type 0."""
        ids = tuple(ids)
        return cls(ids, (0,) * len(ids))

    def __len__(self) -> int:
        return len(self.ids)

    def key(self) -> str:
        """A short hash, by which the cache finds this row."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:24]


def write_states(folder: Path, made_by: str, rows: Iterable[tuple[Tokens, Tensor]]) -> None:
    """Write each row's (length, width) states, whole or not at all. `made_by` names the encoder."""
    offsets = {}
    with staged(folder) as draft:
        draft.mkdir()
        with (draft / VALUES).open("wb") as file:
            for tokens, states in rows:
                offsets[tokens.key()] = file.tell()
                file.write(states.cpu().view(torch.uint8).numpy().data)
        write_json(draft / INDEX, {"made_by": made_by, "offsets": offsets})


class StateCache:
    """Looks rows up by their tokens, and ignores folders that another encoder wrote."""

    def __init__(
        self, folders: Iterable[Path], made_by: str, width: int, dtype: torch.dtype
    ) -> None:
        self.width, self.dtype = width, dtype
        self.places: dict[str, tuple[Path, int]] = {}
        for folder in folders:
            if (folder / INDEX).is_file():
                index = json.loads((folder / INDEX).read_bytes())
                if index["made_by"] == made_by:
                    values = folder.resolve() / VALUES
                    for key, offset in index["offsets"].items():
                        self.places.setdefault(key, (values, offset))

    def get(self, tokens: Tokens) -> Tensor | None:
        """A row's (length, width) states, on the CPU, or None if no folder has that row."""
        if (place := self.places.get(tokens.key())) is None:
            return None
        size = len(tokens) * self.width * self.dtype.itemsize
        values = np.fromfile(place[0], np.uint8, size, offset=place[1])
        return torch.from_numpy(values).view(self.dtype).view(len(tokens), self.width)
