"""Which of the project's source files a module depends on."""

import ast
import hashlib
from pathlib import Path


def imported_files(module: Path) -> set[Path]:
    """`module` and every file that it reaches through relative imports."""
    found: set[Path] = set()
    pending = [module]
    while pending:
        path = pending.pop()
        if path in found or not path.is_file():
            continue
        found.add(path)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                pending.append(base.with_suffix(".py"))
                pending.extend(base / f"{alias.name}.py" for alias in node.names)
    return found


def code_hash(module: Path) -> str:
    texts = (path.read_text(encoding="utf-8") for path in sorted(imported_files(module)))
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()
