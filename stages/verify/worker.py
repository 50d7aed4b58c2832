"""Runs one side's stages in one process, so that torch is imported once for all rehearsals.

It runs as a script under the old code too, so it imports nothing of ours. Each line of its input is
a stage to run. Each line of its output says how that ended, and what the model was given.
"""

import hashlib
import json
import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def watching_tokens(vocabulary: int | None) -> Iterator[set[tuple[int, ...]]]:
    """Collects each row of ids that an embedding of this size is asked for, less its padding."""
    rows: set[tuple[int, ...]] = set()
    if not vocabulary:
        yield rows
        return
    import torch.nn.functional as F

    embedding = F.embedding

    def watched(ids: Any, weight: Any, *arguments: Any, **options: Any) -> Any:
        for row in ids.reshape(-1, ids.shape[-1]).tolist() if len(weight) == vocabulary else ():
            while row and not row[-1]:
                row.pop()
            rows.add(tuple(row))
        return embedding(ids, weight, *arguments, **options)

    F.embedding = watched  # type: ignore[assignment]
    try:
        yield rows
    finally:
        F.embedding = embedding


def run_stage(module: str, arguments: list[str]) -> str:
    """Run a module as `python -m` would. Gives its error, or an empty text."""
    sys.argv[1:] = arguments
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as exit_:
        return str(exit_.code or "").removeprefix("error: ")
    except Exception as error:
        return traceback.format_exception_only(error)[-1].strip()
    return ""


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # a stage may print
    sys.path.insert(0, str(Path.cwd()))
    for line in sys.stdin:
        request = json.loads(line)
        with watching_tokens(request["vocabulary"]) as rows:
            error = run_stage(request["module"], request["arguments"])
        tokens = [hashlib.sha256(repr(row).encode()).hexdigest()[:16] for row in rows]
        print(json.dumps({"error": error, "tokens": tokens}), file=answers)


if __name__ == "__main__":
    main()
