"""Recognising a workspace, and the release that it is at."""

import tomllib
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
# A wheel holds `flows` and the root files inside the package; a checkout, beside it.
IN_WHEEL = (PACKAGE / "template").is_dir()
TEMPLATE = PACKAGE / "template" if IN_WHEEL else PACKAGE.parent


def is_workspace(root: Path) -> bool:
    """Whether a folder is a clone of the repository, or was made by `init`."""
    return all((root / name).is_file() for name in ("dvc.yaml", "params.yaml", "stages/cli.py"))


def version(root: Path = TEMPLATE) -> str:
    """A workspace's, or the installed package's."""
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))
    return str(project["project"]["version"])


def outdated(root: Path) -> str | None:
    """What to tell the owner of a workspace that is older than the installed package."""
    from packaging.version import Version

    if Version(version(root)) >= Version(version()):
        return None
    return (
        f"this workspace is at {version(root)}, older than the installed ambistory {version()}:"
        " run `ambistory upgrade` in it"
    )
