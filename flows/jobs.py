"""Where a task's work happens: in the flow's checkout, or in a Dask worker's own."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stages.workspace.pipeline import Pipeline
from stages.workspace.processes import Log
from stages.workspace.settings import Nightly
from stages.workspace.update import Updater

from .checkout import Checkout, dvc_settings


@dataclass(frozen=True)
class Job:
    """What a task needs to run stages at a commit, here or on a worker."""

    root: Path
    commit: str
    remote: str
    # For a cluster: the commit as a git bundle, and the remote's address without its secrets.
    bundle: bytes = field(default=b"", repr=False)
    config: dict[str, Any] = field(default_factory=dict, repr=False)


def start_job(checkout: Checkout, settings: Nightly) -> Job:
    """The job for a checkout's HEAD."""
    remote = settings.dvc_remote
    if not settings.dask_scheduler:
        return Job(checkout.root, checkout.head(), remote)
    url = dvc_settings(checkout.root, remote)["remote"][remote]["url"]
    config = {"core": {"remote": remote}, "remote": {remote: {"url": url}}}
    return Job(checkout.root, checkout.head(), remote, pack(checkout, "HEAD"), config)


def pack(checkout: Checkout, *revisions: str) -> bytes:
    """Some of a checkout's history, as the bytes of a git bundle."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch) / "bundle"
        checkout.git("bundle", "create", "--quiet", str(bundle), *revisions)
        return bundle.read_bytes()


@contextmanager
def unpacked(bundle: bytes) -> Iterator[Path]:
    """A bundle as a file that git can fetch from, until the block ends."""
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "bundle").write_bytes(bundle)
        yield Path(scratch) / "bundle"


@contextmanager
def workplace(job: Job, log: Log) -> Iterator[Updater]:
    """Where a job's stages run: its own checkout, or on a cluster, the worker's."""
    if not job.bundle:
        yield Updater(job.root, log, job.remote)
        return
    from distributed import get_worker

    home = Path(get_worker().local_directory)
    marker = home / "commit"
    # One task at a time on a worker, however many threads it was given.
    with Checkout(home / "checkout").held() as checkout:
        if not marker.is_file() or marker.read_text() != job.commit:
            with unpacked(job.bundle) as bundle:
                checkout.move_to(bundle, job.commit)
            checkout.configure(job.config)
            marker.write_text(job.commit)
        yield Updater(checkout.root, log, job.remote)


def share(updater: Updater, names: list[str]) -> None:
    """Push what these stages made, if the user named a remote."""
    if not updater.remote:
        return
    pipeline = Pipeline(updater.root)
    outs = [out for name in names for out in pipeline.stages[name].outs if out.hash_info]
    # The run cache restores a stage only with all its outputs, and `dvc push` omits uncached ones.
    held = [out for out in outs if pipeline.repo.cache.local.exists(out.hash_info.value)]
    if uncached := [out.hash_info for out in held if not out.use_cache]:
        pipeline.repo.cloud.push(uncached, remote=updater.remote)
    updater.dvc("push", "--run-cache", "--remote", updater.remote, *names)


def log_to_stderr(line: str) -> None:
    """The log of a command that runs outside Prefect."""
    print(line, file=sys.stderr)
