"""A checkout of our own, so that the user's working tree is never touched."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dvc.config import Config
from filelock import FileLock, Timeout

from stages.core.errors import UserError
from stages.workspace.git import git
from stages.workspace.paths import STATE
from stages.workspace.pipeline import Pipeline

RESULTS = ("dvc.lock", "reports")


class Checkout:
    """Kept between runs, for its DVC outputs and the resume state of a killed training."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def of(cls, workspace: Path, *subfolder: str) -> "Checkout":
        """The workspace's checkout for flows, or with `subfolder`, another of its own."""
        return cls(workspace.joinpath(STATE, *subfolder, "checkout"))

    @contextmanager
    def held(self) -> Iterator["Checkout"]:
        """By one run at a time."""
        self.root.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root.with_name("lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(f"waiting for the run in {self.root} to finish", file=sys.stderr)
            lock.acquire()
        try:
            yield self
        finally:
            lock.release()

    def git(self, *arguments: str) -> str:
        """What a git command prints there."""
        return git(self.root, *arguments)

    def head(self) -> str:
        """The commit that it is at."""
        return self.git("rev-parse", "HEAD")

    def move_to(self, source: Path, commit: str) -> None:
        """Check out a commit of a repository or bundle. Call `configure` next."""
        self.root.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet")
        for stale_lock in ("index.lock", "HEAD.lock"):  # left by a killed run
            (self.root / ".git" / stale_lock).unlink(missing_ok=True)
        self.git("config", "user.name", "ambistory")
        self.git("config", "user.email", "ambistory@localhost")
        self.git("fetch", "--quiet", "--update-shallow", str(source), commit)
        self.git("checkout", "--quiet", "--force", "--detach", commit)

    def configure(self, settings: dict[str, Any]) -> None:
        """Replace its local DVC settings."""
        (self.root / ".dvc" / "config.local").unlink(missing_ok=True)
        with Config(str(self.root / ".dvc"), validate=False).edit("local") as local:
            local.update(settings)
        self.reset()

    def reset(self) -> None:
        """Back to HEAD. An artifact of another run is removed, so that it counts as missing."""
        self.git("reset", "--quiet", "--hard")
        self.git("clean", "--quiet", "--force", "-d")
        for path, (_, out) in Pipeline(self.root).outputs.items():
            if out.use_cache and out.exists and out.workspace_status():
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def commit_results(self, message: str) -> str:
        """Commit dvc.lock and reports/ if they have changed, and give HEAD."""
        # A failed stage keeps its old outputs, but a removed row's go.
        deleted = self.git("ls-files", "--deleted", "-z").split("\0")
        outputs = Pipeline(self.root).outputs if any(deleted) else {}
        if lost := [path for path in deleted if self.root.resolve() / path in outputs]:
            self.git("checkout", "--", *lost)
        self.git("add", "--", *(path for path in RESULTS if (self.root / path).exists()))
        if self.git("diff", "--cached", "--name-only"):
            self.git("commit", "--quiet", "--no-verify", "--no-gpg-sign", "--message", message)
        return self.head()


def dvc_settings(workspace: Path, remote: str) -> dict[str, Any]:
    """The workspace's cache and remotes by absolute path, for a checkout elsewhere to share."""
    config = Config(str(workspace / ".dvc"))
    if remote and remote not in config["remote"]:
        raise UserError(
            f"params.yaml: nightly.dvc_remote is {remote!r}, but DVC has no such remote"
        )
    cache = {key: value for key, value in config["cache"].items() if key in ("dir", "shared")}
    settings = {"cache": {"dir": str(workspace / ".dvc" / "cache"), **cache}}
    if remote:
        private = config.read("local").get("remote", {}).get(remote, {})
        shared = config.read("repo").get("remote", {}).get(remote, {})
        located = {**shared, **private, "url": config["remote"][remote]["url"]}
        settings |= {"core": {"remote": remote}, "remote": {remote: located}}
    return settings


def committed_head(workspace: Path) -> str:
    """A workspace's HEAD, or an error if its settings or code have uncommitted changes."""
    if git(workspace, "status", "--porcelain", "params.yaml", "dvc.yaml", "stages"):
        raise UserError("this runs the committed HEAD: commit params.yaml and your code first")
    return git(workspace, "rev-parse", "HEAD")
