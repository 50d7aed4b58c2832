"""The files of the working tree, or of a branch, commit or DVC experiment."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from ..core.errors import UserError
from ..core.params import Params
from ..workspace import paths
from ..workspace.git import find_commit, try_git
from ..workspace.settings import load_yaml

T = TypeVar("T")


class ValidatedSplit(TypedDict):
    """What `validate` found of one corpus file."""

    sha256: str
    rows: int
    sample: bool


class Snapshot:
    """Reads a workspace's files as they are now, or as a revision has them."""

    def __init__(self, revision: str | None = None, root: Path = Path()) -> None:
        self.root, self.label = root, revision or "the working tree"
        self.commit = find_commit(root, revision) if revision else None
        if revision and not self.commit:
            raise UserError(f"{revision!r} is not a branch, commit or DVC experiment here")

    def text(self, path: Path) -> str | None:
        """A file's text, or None if there is no such file."""
        if self.commit:
            return try_git(self.root, "show", f"{self.commit}:./{path.as_posix()}")
        file = self.root / path
        return file.read_text(encoding="utf-8") if file.is_file() else None

    def parsed(self, path: Path, parser: Callable[[str], T]) -> T | None:
        """What a parser makes of a file that the pipeline wrote. None if it is absent or empty."""
        try:
            return parser(text) if (text := self.text(path)) else None
        except (ValueError, KeyError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(
                f"{path} is damaged ({cause}): restore it with `git checkout -- {path}`"
            ) from None

    def json(self, path: Path) -> Any:
        """A file's JSON, or None if there is no such file."""
        return self.parsed(path, json.loads)

    @cached_property
    def params(self) -> Params:
        """params.yaml, unchecked."""
        return load_yaml(self.text(paths.PARAMS) or "{}")

    @cached_property
    def validation(self) -> dict[str, ValidatedSplit]:
        """By split. It is empty before the corpus has been validated."""
        return self.json(paths.VALIDATION) or {}

    @property
    def is_sample(self) -> bool:
        """Whether scores are of the built-in sample, and so mean nothing."""
        return any(
            found.get("sample") for split, found in self.validation.items() if split != "train"
        )
