"""Using a workspace's own copy of the systems, so that its own families are seen."""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any

from ..core import errors, stories
from ..core.errors import UserError
from ..core.files import digest
from ..systems import store
from ..workspace.release import PACKAGE, outdated


def store_of(root: Path) -> Any:
    """That workspace's `systems.store`, imported afresh if its code has been edited."""
    package = (root / "stages").resolve()
    if package == PACKAGE.resolve():
        return store
    if message := outdated(root):
        raise UserError(message)
    edits = [(path, path.stat().st_mtime_ns) for path in sorted(package.rglob("*.py"))]
    if (name := f"ambistory_workspace_{digest(edits)[:12]}") not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, package / "__init__.py")
        assert spec is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        # Ours, so that there is one exception to catch and one kind of story.
        sys.modules[f"{name}.core.errors"], sys.modules[f"{name}.core.stories"] = errors, stories
    return importlib.import_module(f"{name}.systems.store")
