"""Running git."""

import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..core.errors import UserError
from .processes import output


def git(root: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    """What a git command prints. If it fails, that is a `UserError`."""
    return output("git", *arguments, cwd=root, env=env).rstrip("\n")


def try_git(root: Path, *arguments: str) -> str | None:
    """What a git command prints, or None if it fails."""
    with suppress(UserError):
        return git(root, *arguments)
    return None


def find_commit(root: Path, revision: str) -> str | None:
    """The commit of a name: git's own first, then the newest DVC experiment's."""
    commit = try_git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    if commit:
        return commit
    layout = "--format=%(objectname) %(refname:lstrip=-1)"
    listed = try_git(root, "for-each-ref", "--sort=-committerdate", layout, "refs/exps") or ""
    experiments = (line.partition(" ") for line in listed.splitlines())
    return next((commit for commit, _, name in experiments if name == revision), None)


def branching_point(root: Path, base: str, head: str) -> str | None:
    """Where `head` left `base`, if that is a branch: what it gained since is not `head`'s doing."""
    name = try_git(root, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", base)
    if not (name or "").startswith(("refs/heads/", "refs/remotes/")):
        return None
    return try_git(root, "merge-base", str(name), head)


def check_out(root: Path, commit: str, folder: Path) -> None:
    """A scratch clone at that commit, which borrows the repository's objects."""
    git(root, "clone", "--shared", "--no-checkout", ".", str(folder))
    git(folder, "checkout", "--detach", commit)


def merge_driver(occasion: str = "") -> str:
    """The command by which git merges one of our YAML files by key."""
    module = shlex.join([sys.executable, "-P", "-m", "ambistory.commands.merging"])
    return f"{module} %O %A %B %P {occasion}".strip()


def define_merge_drivers(root: Path) -> None:
    """Define the drivers that .gitattributes names. git takes none from a repository's files."""
    try_git(root, "config", "merge.ambistory.driver", merge_driver())
    # A page is written from the other files, so ours stays until `update` writes it again.
    try_git(root, "config", "merge.ambistory-page.driver", "true")


if __name__ == "__main__":
    define_merge_drivers(Path())
