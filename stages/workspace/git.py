"""Running git."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..core.errors import UserError
from .processes import output


def git(root: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    return output("git", *arguments, cwd=root, env=env).rstrip("\n")


def try_git(root: Path, *arguments: str) -> str | None:
    """For a question to which git may have no answer."""
    with suppress(UserError):
        return git(root, *arguments)
    return None


def find_commit(root: Path, revision: str) -> str | None:
    """Git's own names come first, then the newest DVC experiment of that name."""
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
