"""A sweep's runs: planning them, running one as a DVC experiment, and keeping what it made."""

import hashlib
import json
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from .checkout import STATE, Checkout
from .graph import Pipeline
from .jobs import pack, share, unpacked
from .processes import FlowError, output
from .settings import Sweep
from .update import Updater

SWEEPS = Path("reports/sweeps")
SPLITS = ("dev", "test")


@dataclass(frozen=True)
class Run:
    system: str
    setting: str
    seed: int
    common: list[str]
    overrides: list[str]
    conditions: str  # a hash of the code, data and parameters beneath the overrides

    @property
    def name(self) -> str:
        return f"{self.setting}-seed{self.seed}"

    @property
    def input_hash(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()


@dataclass(frozen=True)
class Finished:
    run: Run
    files: dict[str, bytes] = field(repr=False)
    experiment: bytes = field(repr=False)  # its git ref, as a bundle


def targets(system: str) -> list[str]:
    return [f"score_{split}@{system}" for split in SPLITS]


def own_stages(pipeline: Pipeline, system: str) -> list[str]:
    if not set(targets(system)) <= pipeline.stages.keys():
        raise FlowError(f"params.yaml: the sweep names {system!r}, which is not a system")
    return [
        name for name in pipeline.with_ancestors(*targets(system)) if name.endswith(f"@{system}")
    ]


def shared_inputs(pipeline: Pipeline, sweep: Sweep) -> list[str]:
    """The data stages beneath the sweep, which must be current before it can be planned."""
    systems = {setting.system or sweep.system for setting in sweep.settings.values()}
    own = [name for system in systems for name in own_stages(pipeline, system)]
    return [name for name in pipeline.with_ancestors(*own) if name not in own]


def plan(pipeline: Pipeline, sweep: Sweep) -> list[Run]:
    """Every setting at its first seed before any at its second, so a short night covers more."""
    runs = []
    for name, setting in sweep.settings.items():
        system = setting.system or sweep.system
        inputs = pipeline.fingerprint(own_stages(pipeline, system))
        conditions = hashlib.sha256(repr((inputs, sweep.common)).encode()).hexdigest()
        for turn, seed in enumerate(dict.fromkeys(setting.seeds or sweep.seeds)):
            runs.append((turn, Run(system, name, seed, sweep.common, setting.set, conditions)))
    return [run for _, run in sorted(runs, key=lambda pair: pair[0])]


def execute(run: Run, updater: Updater) -> Finished:
    checkout, name = Checkout(updater.root), f"{run.name}-{run.input_hash[:6]}"
    overrides = [*run.common, *run.overrides, f"seed={run.seed}"]
    options = [f"--set-param={override}" for override in overrides]
    options += ["--pull"] if updater.remote else []
    try:
        updater.dvc("exp", "run", "--name", name, *options, *targets(run.system))
        reports = checkout.root / "reports"
        files = {
            f"{split}.jsonl": (reports / "predictions" / run.system / f"{split}.jsonl").read_bytes()
            for split in SPLITS
        }
        record = json.loads(
            (checkout.root / "data/models" / run.system / "model.json").read_bytes()
        )
        validation = json.loads((reports / "data" / "validation.json").read_bytes())
        settings = {
            **vars(run),
            "input_hash": run.input_hash,
            "chosen_epoch": record.get("chosen_epoch"),
            "sha256": {split: found["sha256"] for split, found in validation.items()},
            "run": record,
        }
        files["settings.json"] = (json.dumps(settings, indent=2) + "\n").encode()
        if updater.remote:
            share(updater, Pipeline(checkout.root).with_ancestors(*targets(run.system)))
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
        self.workspace, self.folder = workspace, workspace / STATE / "sweeps"

    def keep(self, finished: Finished) -> None:
        if finished.experiment:
            with unpacked(finished.experiment) as bundle:
                refs = "+refs/exps/*:refs/exps/*"
                fetch = ("git", "fetch", "--quiet", "--no-write-fetch-head", str(bundle), refs)
                output(*fetch, cwd=self.workspace)
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=self.folder))
        for name, content in finished.files.items():
            (draft / name).write_bytes(content)
        draft.chmod(0o755)
        draft.rename(self.folder / finished.run.input_hash)

    def fill(self, root: Path, runs: list[Run]) -> list[Run]:
        """Copy finished runs into a tree's reports/sweeps, and return those still to do."""
        unfinished = []
        for run in runs:
            target, kept = root / SWEEPS / run.name, self.folder / run.input_hash
            settings = target / "settings.json"
            if (
                settings.is_file()
                and json.loads(settings.read_bytes())["input_hash"] == run.input_hash
            ):
                continue
            if kept.is_dir():
                shutil.copytree(kept, target, dirs_exist_ok=True)
            else:
                unfinished.append(run)
        return unfinished
