"""A hash of the code that a module imports, without comments, docstrings or formatting."""

import ast
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

UNHASHED = ("stages/workspace/", "stages/__init__.py")
IGNORED_FIELDS = {"ctx", "kind", "type_comment", "type_ignores"}


@dataclass(frozen=True)
class Module:
    """One source file's hash, and what it imports."""

    hash: str
    files: list[str]  # of the workspace, that it imports
    packages: list[str]


def _is_text(node: object) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def canonical(node: object) -> object:
    """Unlike `ast.dump`, the same under Python 3.11, 3.12 and 3.13."""
    if isinstance(node, list):
        return [canonical(x) for x in node if not (isinstance(x, ast.Expr) and _is_text(x.value))]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # the versions cut an f-string's plain text differently
        parts: list[object] = [""]
        for part in node.values:
            if isinstance(part, ast.Constant):
                parts[-1] = f"{parts[-1]}{part.value!s}"
            else:
                parts += [canonical(part), ""]
        return parts
    if not isinstance(node, ast.AST):
        return node
    fields = {key: canonical(x) for key, x in ast.iter_fields(node) if key not in IGNORED_FIELDS}
    return type(node).__name__, sorted((k, x) for k, x in fields.items() if x not in (None, []))


def syntax_hash(tree: ast.AST) -> str:
    """A hash of code that ignores comments, docstrings and formatting."""
    return hashlib.sha256(ascii(canonical(tree)).encode()).hexdigest()


def _imports(tree: ast.AST, file: Path) -> Iterator[Path]:
    """Each dotted name that may be a module, as a path from the workspace's root."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (Path(*alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(file.parents):
            start = file.parents[node.level - 1] if node.level else Path()
            yield (module := start.joinpath(*(node.module or "").split(".")))
            yield from (module / alias.name for alias in node.names)


class Code:
    """The modules of one workspace, each parsed once."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.modules: dict[str, Module] = {}

    def module(self, file: str) -> Module:
        """One file, which is parsed once."""
        if file not in self.modules:
            tree = ast.parse((self.root / file).read_bytes(), file)
            names = set(_imports(tree, Path(file)))
            files = [f"{name.as_posix()}{end}" for name in names for end in (".py", "/__init__.py")]
            self.modules[file] = Module(
                syntax_hash(tree),
                [file for file in files if (self.root / file).is_file()],
                [name.parts[0] for name in names if name.parts],
            )
        return self.modules[file]

    def file_of(self, module: str) -> str:
        """The file that `python -m stages.MODULE` runs. MODULE may have a slash for a dot."""
        is_package = (self.root / "stages" / module / "__main__.py").is_file()
        return f"stages/{module}/__main__.py" if is_package else f"stages/{module}.py"

    def reached(self, *files: str) -> dict[str, Module]:
        """These files and all that they import from the workspace, by path."""
        found, pending = {}, list(files)
        while pending:
            if (file := pending.pop()) not in found and not file.startswith(UNHASHED):
                found[file] = self.module(file)
                pending += found[file].files
        return dict(sorted(found.items()))

    def hash(self, *files: str) -> str:
        """One hash of these files and all that they import from the workspace."""
        hashes = {file: module.hash for file, module in self.reached(*files).items()}
        return hashlib.sha256(ascii(hashes).encode()).hexdigest()

    def packages(self, *files: str) -> set[str]:
        """The top-level packages that these files import, directly or not."""
        return {name for module in self.reached(*files).values() for name in module.packages}
