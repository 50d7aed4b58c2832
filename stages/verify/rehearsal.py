"""The same short run under the old code and the new, side by side, compared bit for bit.

Each side runs its own stages, as its own dvc.yaml gives them, so code may move or be renamed.
"""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import UserError
from ..core.files import content_hash, digest, visible_files, write_json
from ..core.manifest import CHECKPOINT, MANIFEST, read_manifest
from ..core.params import Params, leaves
from ..prompting.answers import SCALES
from ..prompting.prompts import Prompt
from ..runs.publishing import read_published
from ..workspace import paths
from ..workspace.pipeline import TRAINING_STAGES, Pipeline
from .candidates import Candidate
from .rehearsal_data import RehearsalData
from .scaling import rows_needed, shortened, training_of, with_training
from .sides import Runner, Side
from .stand_ins import StandIn, write_stand_in

# The folders of data/ that a rehearsal fills, and that are cleared between runs.
WRITTEN = ("prepared", "pairs", "synonyms", "senses")
MADE = ("states", "starts", "pretrained", "models", "seeds", "predictions", "resume")
# The rest of a manifest says what made the model, which is what has changed.
COMPARED_IN_MANIFEST = ("curves", "chosen_epoch")
STEP_TITLES = {
    "freeze": "the frozen layers' output",
    "prime": "the first phase",
    "pretrain": "the first phase",
    "train": "training",
    "reseed": "training at further seeds",
    "predict": "prediction",
    "analyse": "the analysis",
}
INPUT_DIFFERS = "the model's input differs"
FIRST_EPOCH, STOPPING = "-first-epoch", "-stopping"  # end the system's name in its further takes


class Difference(Exception):
    """A rehearsal's first disagreement. `summary` is committed; `detail` may quote a story."""

    def __init__(self, step: str, summary: str, detail: str = "") -> None:
        super().__init__(summary)
        self.step, self.summary, self.detail = step, summary, detail


@dataclass
class Findings:
    """What a rehearsal found equal, in order, and the first thing that was not."""

    agreed: list[str] = field(default_factory=list)
    difference: Difference | None = None


def not_rehearsed(why: str, detail: str = "") -> Difference:
    """The finding for a run that cannot be compared at all."""
    return Difference("", f"it cannot be rehearsed, as {why}", detail)


def _step_of(stage: str) -> str:
    """`train_cce@cce_mpnet` is the step `train`."""
    return stage.partition("@")[0].partition("_")[0]


def _title(stage: str) -> str:
    if stage.startswith("predict_test@"):
        return "the input and rating of every row"
    return STEP_TITLES[_step_of(stage)]


def _contents(path: Path) -> dict[str, str]:
    """A hash of each file of a stage's output, leaving out what only names its plan."""
    found = {}
    for name, file in (visible_files(path) if path.is_dir() else {path.name: path}).items():
        if file.name == MANIFEST:
            manifest = json.loads(file.read_bytes())
            found[name] = digest([manifest.get(key) for key in COMPARED_IN_MANIFEST])
        elif file.name != paths.frozen("").name:
            found[name] = content_hash(file) if file.is_file() else "missing"
    return found


class StandIns:
    """One for each checkpoint, shared by both sides and by every run that uses it."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self._made: dict[tuple[str, ...], StandIn] = {}

    def for_run(self, run: Candidate) -> StandIn | None:
        """The tiny checkpoint that takes the place of a run's, or None if it has none."""
        settings = run.plan.settings
        if settings.get("endpoint"):
            raise not_rehearsed("nothing can stand in for the model at an endpoint")
        if missing := [file for file in run.files if not (self.root / file).exists()]:
            raise not_rehearsed("a file that it reads is not here", missing[0])
        if CHECKPOINT not in leaves(settings):
            return None
        answers: tuple[str, ...] = ()
        if run.plan.family == "prompted":
            answers = tuple(SCALES[Prompt.read(settings["prompts"][0]).scale])
        key = (run.manifest.checkpoint or settings["encoder"]["checkpoint"], *answers)
        if key not in self._made:
            try:
                self._made[key] = write_stand_in(key[0], self.folder / digest(key)[:16], answers)
            except UserError as error:
                raise not_rehearsed("its checkpoint gives no stand-in", str(error)) from None
        return self._made[key]


def _takes(run: Candidate, settings: Params, stand_in: StandIn | None) -> dict[str, Params]:
    """The systems to declare. One runs to the end; two more serve to choose an earlier epoch."""
    settings = shortened(settings, run.manifest, stand_in)
    takes = {run.system: run.block(with_training(settings, patience=None))}
    if (training := training_of(settings)) and training["epochs"] > 1:
        takes[run.system + FIRST_EPOCH] = run.block(with_training(settings, epochs=1), False)
        takes[run.system + STOPPING] = run.block(settings, False)
    return takes


class Rehearsals:
    """Rehearses the runs that one origin made, on its side and on today's."""

    def __init__(self, root: Path, old: Runner, new: Runner, data: RehearsalData) -> None:
        self.root, self.old, self.new, self.data = root, old, new, data
        self.folders = [old.side.folder, new.side.folder]
        self.pipelines: list[Pipeline] = []
        # The rows of tokens that each side's model has been given in this run. The two may read a
        # row in different stages.
        self._read: tuple[set[str], set[str]] = set(), set()

    def declare(self, runs: Sequence[tuple[Candidate, StandIn | None]]) -> None:
        """Write these runs into each side's params.yaml, and plan them there."""
        for runner in (self.old, self.new):
            takes: dict[str, Params] = {}
            for run, stand_in in runs:
                plan = run.made_by if runner is self.old else run.plan
                takes |= _takes(run, plan.settings, stand_in)
                runner.side.link(self.root, run.files)
            runner.side.declare(takes)
            runner.start("python -m stages.check")
        for runner, age in ((self.old, "old"), (self.new, "new")):
            if error := runner.finish().error:
                raise UserError(f"the {age} code refuses the rehearsals' settings: {error}")
        self.pipelines = [Pipeline(folder) for folder in self.folders]

    def rehearse(self, run: Candidate, stand_in: StandIn | None) -> Findings:
        """Run one declared run's stages on both sides, up to the first difference."""
        findings, vocabulary = Findings(), stand_in.vocabulary if stand_in else None
        rows = rows_needed(shortened(run.plan.settings, run.manifest, stand_in))
        self._read = set(), set()
        for runner in (self.old, self.new):
            for folder in (*WRITTEN, *MADE):  # one may be a link into the workspace
                runner.side.remove(paths.DATA / folder)
            runner.side.forget_replies()
            self.data.write(runner.side.folder, rows)
        try:
            for stage in self._stages(run.system):
                self._compare(stage, vocabulary, STEP_TITLES[_step_of(stage)])
                if run.more_seeds or _step_of(stage) != "reseed":
                    findings.agreed.append(_title(stage))
            if self._read[0] != self._read[1]:
                raise Difference("", INPUT_DIFFERS)
            if self._stages(run.system + STOPPING):
                findings.agreed.append(self._compare_stopping(run, vocabulary))
            if self._has_model(run):
                self._compare_saved_model(run)
                findings.agreed.append("the saved model's ratings of dev")
        except Difference as difference:
            findings.difference = difference
        findings.agreed = list(dict.fromkeys(findings.agreed))
        return findings

    def _stages(self, system: str, *starts: str) -> list[str]:
        """In order, without those that only copy or score."""
        old, new = (
            [
                stage
                for stage in pipeline.stages_of(system, *starts)
                if _step_of(stage) in STEP_TITLES
            ]
            for pipeline in self.pipelines
        )
        if set(old) != set(new):
            raise Difference("", "its stages differ", ", ".join(sorted(set(old) ^ set(new))))
        return new

    def _compare(self, stage: str, vocabulary: int | None, title: str, step: str = "") -> None:
        """Run one stage on both sides. The new side then goes on from the old one's output."""
        step = step or _step_of(stage)
        for runner, pipeline in zip((self.old, self.new), self.pipelines, strict=True):
            runner.start(pipeline.stages[stage].cmd, vocabulary)
        old, new = self.old.finish(), self.new.finish()
        if old.error:
            raise not_rehearsed(f"{title} fails here under the old code", old.error)
        if new.error:
            raise Difference(step, f"{title} fails under the new code", new.error)
        self._read[0].update(old.tokens)
        self._read[1].update(new.tokens)
        old_outputs, new_outputs = (pipeline.outputs_of(stage) for pipeline in self.pipelines)
        for output in (output for output in old_outputs if output in new_outputs):
            theirs, ours = (folder / output for folder in self.folders)
            if _contents(theirs) != _contents(ours):
                if self._read[0] != self._read[1]:  # then a row of train may differ in any step
                    raise Difference("", INPUT_DIFFERS, title)
                raise Difference(step, f"{title} differs", str(output))
            if _step_of(stage) in ("train", "reseed"):  # so that an old model is seen to load
                shutil.copytree(theirs, ours, dirs_exist_ok=True)

    def _compare_stopping(self, run: Candidate, vocabulary: int | None) -> str:
        """With dev labelled by the first epoch's own ratings, that epoch is the best one."""
        title = "the choice of an epoch, or early stopping,"
        first, stopping = run.system + FIRST_EPOCH, run.system + STOPPING
        for folder in self.folders:
            self.data.drop_test(folder)
        for stage in self._stages(first, *TRAINING_STAGES, "reseed@", "predict_dev@"):
            self._compare(stage, vocabulary, title, "train")
        ratings = read_published(self.folders[0] / paths.raw_predictions(first, "dev"))
        for folder in self.folders:
            self.data.favour(folder, list(ratings.values()))
        for stage in self._stages(stopping, *TRAINING_STAGES):
            self._compare(stage, vocabulary, title, "train")
        made = read_manifest(self.folders[0] / paths.model(stopping))
        epochs = made.settings["training"]["epochs"]
        if len(made.curves) in range(1, epochs):
            return "early stopping"
        # The evidence claims no more than the take reached.
        chose_earlier = (made.chosen_epoch or epochs) < epochs
        return "the choice of an earlier epoch" if chose_earlier else STEP_TITLES["train"]

    def _has_model(self, run: Candidate) -> bool:
        file = self.root / paths.model(run.system) / MANIFEST
        return file.is_file() and json.loads(file.read_bytes()) == run.manifest.stored

    def _compare_saved_model(self, run: Candidate) -> None:
        for runner in (self.old, self.new):
            for made in MADE:
                runner.side.remove(paths.DATA / made)
            runner.side.link(self.root, [paths.model(run.system)])
            write_json(runner.side.folder / paths.seeds(run.system) / "seeds.json", [])
            self.data.write_real_dev(runner.side.folder)
        self._compare(f"predict_dev@{run.system}", None, "the saved model's rating of dev")


@contextmanager
def rehearsing(root: Path, old: Side, new: Side, data: RehearsalData) -> Iterator[Rehearsals]:
    """Rehearsals between two sides, whose processes end with the block."""
    with old.running() as old_runner, new.running() as new_runner:
        yield Rehearsals(root, old_runner, new_runner, data)
