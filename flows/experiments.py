"""Running DVC experiments in a checkout, and keeping what a sweep's runs made."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from stages.core.files import json_text, staged
from stages.workspace import paths
from stages.workspace.git import git
from stages.workspace.graph import Pipeline
from stages.workspace.leftovers import SWEEP_FILES, delete
from stages.workspace.sweeps import Run
from stages.workspace.update import Updater

from .checkout import Checkout
from .jobs import pack, share, unpacked


@dataclass(frozen=True)
class Finished:
    run: Run
    files: dict[str, bytes] = field(repr=False)
    experiment: bytes = field(repr=False)  # its git ref, as a bundle


def splits_of(test: bool) -> tuple[str, ...]:
    return paths.SCORED_SPLITS if test else ("dev",)


@contextmanager
def experiment(
    updater: Updater, name: str, targets: list[str], overrides: Sequence[str] = ()
) -> Iterator[bytes]:
    """Its results are in the checkout until the block ends. Gives its git ref, as a bundle."""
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
    if packed:
        with unpacked(packed) as bundle:
            refs = "+refs/exps/*:refs/exps/*"
            git(workspace, "fetch", "--quiet", "--no-write-fetch-head", str(bundle), refs)


def execute(run: Run, test: bool, updater: Updater) -> Finished:
    targets = [f"score_{split}@{run.system}" for split in splits_of(test)]

    def read(path: Path) -> bytes:
        return (updater.root / path).read_bytes()

    with experiment(updater, f"{run.name}-{run.input_hash[:6]}", targets, run.options) as packed:
        files = {f"{s}.jsonl": read(paths.predictions(run.system, s)) for s in splits_of(test)}
        record = json.loads(read(paths.record(run.system, "run")))
        validation = json.loads(read(paths.VALIDATION))
    settings = {
        **{
            key: value for key, value in vars(run).items() if key not in ("options", "plan", "data")
        },
        "chosen_epoch": record.get("chosen_epoch"),
        "sha256": {split: found["sha256"] for split, found in validation.items()},
        "run": record,
    }
    return Finished(run, files | {"settings.json": json_text(settings).encode()}, packed)


def _experiment_refs(checkout: Checkout) -> list[str]:
    return checkout.git("for-each-ref", "--format=%(refname)", "refs/exps/??/*/*").split()


class Ledger:
    """Finished runs by input hash, kept outside any branch so that an unmerged one loses none."""

    def __init__(self, workspace: Path) -> None:
        self.workspace, self.folder = workspace, workspace / paths.STATE / "sweeps"

    def keep(self, finished: Finished) -> None:
        keep_experiment(self.workspace, finished.experiment)
        with staged(self.folder / finished.run.input_hash) as draft:
            draft.mkdir()
            for name, content in finished.files.items():
                (draft / name).write_bytes(content)

    def fill(self, root: Path, runs: list[Run], test: bool) -> list[Run]:
        """Copy finished runs into a tree's reports/sweeps, and return those still to do."""

        def holds(folder: Path, run: Run) -> bool:
            names = ["settings.json", *(f"{split}.jsonl" for split in splits_of(test))]
            if not all((folder / name).is_file() for name in names):
                return False
            return bool(
                json.loads((folder / names[0]).read_bytes())["input_hash"] == run.input_hash
            )

        unfinished = []
        for run in runs:
            target, kept = paths.SWEEPS / run.name, self.folder / run.input_hash
            if holds(root / target, run):
                continue
            if holds(kept, run):
                delete(root, (target / name for name in SWEEP_FILES))
                shutil.copytree(kept, root / target, dirs_exist_ok=True)
            else:
                unfinished.append(run)
        return unfinished
