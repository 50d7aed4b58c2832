"""Running one of a sweep's runs as a DVC experiment, and keeping what it made."""

import json
import shutil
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


def execute(run: Run, test: bool, updater: Updater) -> Finished:
    checkout, name = Checkout(updater.root), f"{run.name}-{run.input_hash[:6]}"
    options = [f"--set-param={option}" for option in run.options]
    options += ["--pull"] if updater.remote else []
    targets = [f"score_{split}@{run.system}" for split in splits_of(test)]

    def read(path: Path) -> bytes:
        return (checkout.root / path).read_bytes()

    try:
        updater.dvc("exp", "run", "--name", name, *options, *targets)
        files = {f"{s}.jsonl": read(paths.predictions(run.system, s)) for s in splits_of(test)}
        record = json.loads(read(paths.record(run.system, "run")))
        validation = json.loads(read(paths.VALIDATION))
        settings = {
            **{key: value for key, value in vars(run).items() if key != "options"},
            "chosen_epoch": record.get("chosen_epoch"),
            "sha256": {split: found["sha256"] for split, found in validation.items()},
            "run": record,
        }
        files["settings.json"] = json_text(settings).encode()
        if updater.remote:
            share(updater, Pipeline(checkout.root).with_ancestors(*targets))
        refs = _experiment_refs(checkout)
        return Finished(run, files, pack(checkout, *refs, "^HEAD") if refs else b"")
    finally:
        for ref in _experiment_refs(checkout):
            checkout.git("update-ref", "-d", ref)
        checkout.reset()


def _experiment_refs(checkout: Checkout) -> list[str]:
    return checkout.git("for-each-ref", "--format=%(refname)", "refs/exps/??/*/*").split()


class Ledger:
    """Finished runs by input hash, kept outside any branch so that an unmerged one loses none."""

    def __init__(self, workspace: Path) -> None:
        self.workspace, self.folder = workspace, workspace / paths.STATE / "sweeps"

    def keep(self, finished: Finished) -> None:
        if finished.experiment:
            with unpacked(finished.experiment) as bundle:
                refs = "+refs/exps/*:refs/exps/*"
                git(self.workspace, "fetch", "--quiet", "--no-write-fetch-head", str(bundle), refs)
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
