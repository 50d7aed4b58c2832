"""Remembering slow answers for as long as the files behind them stay the same."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import UserError
from ..core.files import content_hash, digest, visible_files, write_json
from . import paths

MEMO = paths.STATE / "memo"


def remembered(
    root: Path,
    name: str,
    stamp: Callable[[Path], object],
    work: Callable[[], tuple[Any, Iterable[str]]],
) -> Any:
    """`work` gives its answer and the paths that it read, and `stamp` what tells of a change."""
    memo = root / MEMO / f"{digest(name)[:16]}.json"
    with suppress(OSError, ValueError, KeyError):
        kept = json.loads(memo.read_bytes())
        if all(stamp(root / path) == old for path, old in kept["read"].items()):
            return kept["answer"]
    answer, read = work()
    with suppress(OSError, UserError):  # a workspace that is read-only is only slower
        write_json(memo, {"read": {path: stamp(root / path) for path in read}, "answer": answer})
    return answer


def _last_change(path: Path) -> str:
    files = visible_files(path) if path.is_dir() else {"": path}
    stats = {name: file.stat() for name, file in files.items()}
    return digest(
        {n: (s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for n, s in stats.items()}
    )


def remembered_hash(root: Path, path: str, hasher: Callable[[Path], str] = content_hash) -> str:
    """The hash of a file or folder, which may be a checkpoint of gigabytes."""
    name = f"{hasher.__name__} {path}"
    return str(remembered(root, name, _last_change, lambda: (hasher(root / path), [path])))
