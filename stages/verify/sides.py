"""One side of a rehearsal: a scratch copy of the old code or the new, and a process to run it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ruamel.yaml import YAML

from ..core.errors import UserError
from ..core.files import write_json
from ..core.params import Params
from ..prompting.cache import cache_file
from ..runs.evidence import Evidence, read_verifications
from ..runs.plans import PlansByStep
from ..workspace import paths
from ..workspace.git import check_out, git
from ..workspace.processes import output
from ..workspace.settings import read_params
from . import worker

NOT_COPIED = ("reports/", "tests/", "docs/", paths.LOCK.name)
CACHE = paths.STATE / "cache"


@dataclass(frozen=True)
class Outcome:
    """How one stage ended on one side."""

    error: str
    tokens: list[str]  # a hash of each row that the model was given


@dataclass(frozen=True)
class Side:
    """A scratch workspace, and the Python that runs it."""

    folder: Path
    python: Path

    @classmethod
    def at_commit(cls, root: Path, commit: str, folder: Path, python: Path) -> Self:
        """A commit's code. It keeps the evidence that agreed, since its plans follow from that."""
        check_out(root, commit, folder)
        side, files = cls(folder, python), folder.glob(paths.verified("*").as_posix())
        evidence = {file: read_verifications(file) for file in files}
        for name in NOT_COPIED:
            side.remove(Path(name))
        for file, verifications in evidence.items():
            agreed = [found for found in verifications if not found.accepted]
            write_json(file, Evidence(verifications=agreed).model_dump())
        return side

    @classmethod
    def of_working_tree(cls, root: Path, folder: Path) -> Self:
        """A copy of the tracked files and of any untracked code, without stale `.pyc` files."""
        tracked = git(root, "ls-files", "-z").split("\0")
        new_code = git(root, "ls-files", "-z", "--others", "--exclude-standard", "*.py").split("\0")
        for name in (*tracked, *new_code):
            if (root / name).is_file() and not name.startswith(NOT_COPIED):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(root / name, folder / name)
        git(folder, "init", "--quiet")
        return cls(folder, Path(sys.executable))

    @property
    def environment(self) -> dict[str, str]:
        """The variables for its process: one thread, as equal results need, and no shared cache."""
        ours = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
        ours["AMBISTORY_CACHE"] = str(self.folder / CACHE)
        # An older environment has inherited these paths, behind its own.
        return ours if self.python == Path(sys.executable) else ours | {"PYTHONPATH": ""}

    def link(self, root: Path, names: Iterable[str | Path]) -> None:
        """Use the workspace's own copy of these files or folders."""
        for name in names:
            link = self.folder / name
            if link.resolve().is_relative_to(self.folder.resolve()) and (root / name).exists():
                self.remove(Path(name))
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to((root / name).resolve())

    def forget_replies(self) -> None:
        """Empty its cache of a language model's replies, so that the model is really asked."""
        for file in (self.folder / CACHE).glob(f"{cache_file().name}*"):
            file.unlink()

    def remove(self, name: Path) -> None:
        """Delete a file, link or folder of this side, if it is there."""
        path = self.folder / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    def declare(self, systems: Mapping[str, Params]) -> None:
        """Make these the only rows of its params.yaml."""
        params = read_params(self.folder)
        families: dict[str, list[str]] = {family: [] for family in params["families"]}
        for name, block in systems.items():
            families.setdefault(block["family"], []).append(name)
        params["data"]["extra_train"] = []
        params |= {section: {} for section in ("long", "imported", "combined", "members")}
        params |= {"families": families, "systems": dict(systems), "calibrated": []}
        params["primed"] = [name for name, block in systems.items() if block.get("first_phase")]
        with (self.folder / paths.PARAMS).open("w", encoding="utf-8") as file:
            YAML(typ="safe").dump(params, file)

    def plans(self, systems: Mapping[str, Params]) -> dict[str, PlansByStep]:
        """What this side's own code plans for these systems, by name."""
        self.declare(systems)
        command = (str(self.python), "-m", "stages.plan")
        texts = json.loads(output(*command, cwd=self.folder, env=self.environment))
        planned = {Path(path): json.loads(text) for path, text in texts.items()}
        # In 0.2.0, one plan to predict and one to analyse served every system.
        shared = {path.stem: plan for path, plan in planned.items() if path.suffix == ".code"}
        return {
            name: shared | {p.stem: plan for p, plan in planned.items() if p.parent.name == name}
            for name in systems
        }

    @contextmanager
    def running(self) -> Iterator["Runner"]:
        """A process that runs this side's stages until the block ends."""
        with (
            (self.folder / "rehearsal.log").open("w") as log,
            subprocess.Popen(
                [str(self.python), "-P", worker.__file__],
                cwd=self.folder,
                env=os.environ | self.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            ) as process,
        ):
            try:
                yield Runner(self, process)
            finally:
                process.kill()


@dataclass(frozen=True)
class Runner:
    """Runs a side's stages. `start` and `finish` are apart so that both sides run at once."""

    side: Side
    process: "subprocess.Popen[str]"

    def start(self, command: str, vocabulary: int | None = None) -> None:
        """Start a stage's command, watching the embedding that has `vocabulary` tokens."""
        if not (found := re.search(r"\bpython3? -m (.*)", command)):
            raise UserError(f"`{command}` is not a Python module, so it cannot be rehearsed")
        module, *arguments = shlex.split(found[1])
        request = {"module": module, "arguments": arguments, "vocabulary": vocabulary}
        print(json.dumps(request), file=self.process.stdin, flush=True)

    def finish(self) -> Outcome:
        """Wait for the stage that was started."""
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            said = (self.side.folder / "rehearsal.log").read_text(errors="replace")[-1000:]
            raise UserError(f"a rehearsal's process died: {said}")
        return Outcome(**json.loads(line))
