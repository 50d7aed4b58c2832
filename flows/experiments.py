"""Running DVC experiments in a checkout, and keeping what a sweep's runs made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stages.core.files import json_text, staged
from stages.runs.locks import RowStages, lock_of
from stages.runs.plans import Plans
from stages.runs.pruning import delete
from stages.runs.results import SCORED, Part, Result, SweepRecord
from stages.runs.run import Run
from stages.runs.status import Status
from stages.workspace import paths
from stages.workspace.git import git
from stages.workspace.pipeline import Pipeline, current_plans
from stages.workspace.snapshot import Snapshot
from stages.workspace.update import Updater

from .checkout import Checkout
from .jobs import pack, share, unpacked


@dataclass(frozen=True)
class Pending:
    """A run of the sweep that has no current result."""

    run: Run
    input_hash: str  # of its plans and data

    @property
    def name(self) -> str:
        """The run's."""
        return self.run.name


@dataclass(frozen=True)
class Finished:
    """What a run made in its experiment, to be taken to the workspace."""

    files: dict[Path, bytes] = field(repr=False)  # by their paths under reports/
    experiment: bytes = field(repr=False)  # its git ref, as a bundle


def splits_of(test: bool) -> tuple[Part, ...]:
    """The splits that a run is to be scored on."""
    return SCORED if test else ("dev",)


def is_done(status: Status, result: Result | None, test: bool) -> bool:
    """Whether a long or sweep run has current predictions of those splits."""
    if not (result and result.lock):
        return False
    return all(
        split in result.lock.parts and not status(result, split) for split in splits_of(test)
    )


def with_lock(
    stages: RowStages, run: Run, plans: Plans, by_part: dict[Part, dict[Path, bytes]], file: Path
) -> dict[Path, bytes]:
    """A run's files, along with the lock.json at `file` that records them."""
    files = {path: content for part in by_part.values() for path, content in part.items()}
    return files | {file: json_text(lock_of(stages, run, plans, by_part).model_dump()).encode()}


def write_files(root: Path, files: dict[Path, bytes], replaced: list[Path]) -> None:
    """Put a run's files in a workspace, in the place of all that its last result had."""
    for path, content in files.items():
        with staged(root / path) as draft:
            draft.write_bytes(content)
    delete(root, (path for path in replaced if path not in files))


@contextmanager
def experiment(
    updater: Updater, name: str, targets: list[str], overrides: Sequence[str] = ()
) -> Iterator[bytes]:
    """Run a DVC experiment, whose results stay in the checkout until the block ends.

    Gives its git ref, as a bundle.
    """
    checkout = Checkout(updater.root)
    options = [f"--set-param={override}" for override in overrides]
    options += ["--pull"] if updater.remote else []
    try:
        updater.dvc("exp", "run", "--name", name, *options, *targets)
        if updater.remote:
            share(updater, Pipeline(checkout.root).with_ancestors(*targets))
        refs = _experiment_refs(checkout)
        yield pack(checkout, *refs, "^HEAD") if refs else b""
    finally:
        for ref in _experiment_refs(checkout):
            checkout.git("update-ref", "-d", ref)
        checkout.reset()


def keep_experiment(workspace: Path, packed: bytes) -> None:
    """Fetch a bundled experiment into the workspace, where `dvc exp list` shows it."""
    if packed:
        with unpacked(packed) as bundle:
            refs = "+refs/exps/*:refs/exps/*"
            git(workspace, "fetch", "--quiet", "--no-write-fetch-head", str(bundle), refs)


def execute(pending: Pending, test: bool, updater: Updater) -> Finished:
    """Make one of the sweep's runs, as an experiment on its system."""
    root, run, plans = updater.root, pending.run, Plans(current_plans(updater.root))
    assert run.sweep
    targets = [f"score_{split}@{run.system}" for split in splits_of(test)]
    with experiment(
        updater, f"{run.name}-{pending.input_hash[:6]}", targets, run.options
    ) as packed:
        made = Snapshot(root=root)
        manifest = made.json(paths.record(run.system, "run"))
        record = SweepRecord(
            system=run.system,
            **run.sweep.model_dump(),
            input_hash=pending.input_hash,
            chosen_epoch=manifest.get("chosen_epoch"),
            sha256={split: found["sha256"] for split, found in made.validation.items()},
        )
        record_file = paths.sweep_record(run.name)
        files = {record_file: json_text(record.model_dump() | {"run": manifest}).encode()}
        by_part = {}
        for split in splits_of(test):
            predictions = (root / paths.predictions(run.system, split)).read_bytes()
            by_part[split] = files = files | {paths.sweep_predictions(run.name, split): predictions}
        stages = RowStages(Pipeline(root), made.params)
        lock_file = record_file.with_name(paths.RUN_LOCK)
        return Finished(with_lock(stages, run, plans, by_part, lock_file), packed)


def _experiment_refs(checkout: Checkout) -> list[str]:
    return checkout.git("for-each-ref", "--format=%(refname)", "refs/exps/??/*/*").split()


class Ledger:
    """Finished runs by input hash, kept outside any branch so that an unmerged one loses none."""

    def __init__(self, workspace: Path) -> None:
        self.workspace, self.folder = workspace, workspace / paths.STATE / "sweeps"

    def keep(self, pending: Pending, finished: Finished) -> None:
        """Add a run, and give the workspace its experiment."""
        keep_experiment(self.workspace, finished.experiment)
        with staged(self.folder / pending.input_hash) as draft:
            draft.mkdir()
            for path, content in finished.files.items():
                (draft / path.name).write_bytes(content)

    def fill(self, root: Path, runs: list[Pending], test: bool) -> list[Pending]:
        """Copy the runs that it holds into a tree's reports/sweeps, and give those still to do."""
        unfinished = []
        for pending in runs:
            kept, own = self.folder / pending.input_hash, paths.sweep_results(pending.name)
            if all((kept / f"{split}.jsonl").is_file() for split in splits_of(test)):
                held = [path for path in own if (kept / path.name).is_file()]
                write_files(root, {path: (kept / path.name).read_bytes() for path in held}, own)
            else:
                unfinished.append(pending)
        return unfinished
