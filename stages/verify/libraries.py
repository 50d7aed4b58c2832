"""A Python that has the libraries which made a result, beside those that are installed."""

import os
import shutil
import sys
import sysconfig
import venv
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from ..core.files import digest, user_cache
from ..runs.plans import installed_version
from ..workspace.processes import output


def to_install(libraries: Mapping[str, str | None]) -> tuple[str, ...]:
    """As requirements, those that are not the installed ones."""
    return tuple(
        f"{name}=={version}"
        for name, version in sorted(libraries.items())
        if version and version != installed_version(name)
    )


def python_with(requirements: tuple[str, ...]) -> Path:
    """An environment that holds only these, and what they need that ours lacks.

    It sees our packages behind its own, so that an old transformers downloads no second torch.
    """
    if not requirements:
        return Path(sys.executable)
    inherited = [entry for entry in sys.path if entry and Path(entry).resolve() != Path.cwd()]
    folder = user_cache() / "libraries" / digest([inherited, requirements])[:16]
    python, done = folder / "bin" / "python", folder / "installed"
    with FileLock(f"{folder}.lock"):
        if not done.is_file():
            print(f"installing {', '.join(requirements)} in {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            venv.create(folder, symlinks=os.name != "nt", with_pip=True)
            site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
            (site / "inherited.pth").write_text("\n".join(inherited), encoding="utf-8")
            # A constraints file would name the new versions.
            unconstrained = {"PYTHONPATH": "", "PIP_CONSTRAINT": ""}
            output(
                str(python), "-m", "pip", "install", *requirements, cwd=folder, env=unconstrained
            )
            done.touch()
    return python
