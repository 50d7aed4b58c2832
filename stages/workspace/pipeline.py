"""The one adapter to DVC's internals: its graph, its lock, its hashes and its cache."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import networkx
from dvc.api import DVCFileSystem
from dvc.dependency import Dependency, ParamsDependency
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc_data.hashfile.hash_info import HashInfo
from dvc_data.hashfile.tree import Tree

from ..core.errors import UserError
from ..core.files import digest, staged, visible_files
from ..core.params import Strict, leaves
from . import paths
from .git import check_out
from .memo import MEMO
from .processes import output

CHECK = "check"
TRAINING_STAGES = ("freeze_", "prime@", "pretrain_", "train_")  # how their names start
COSTLY_STAGES = (*TRAINING_STAGES, "reseed@", "predict_", "analyse_")


class LockEntry(Strict):
    """What was read and written when something ran: DVC's hash of each, by path.

    A hash is None for a path that was not recorded then.
    """

    inputs: dict[str, str | None]
    outputs: dict[str, str | None]


@dataclass(frozen=True)
class Mismatch:
    """One thing that is not as a lock entry has it."""

    kind: Literal["stage", "parameter", "input", "output"]
    subject: str  # a stage's name, a parameter's dotted key, or a path
    recorded: str | None
    now: str | None


def dvc_hash(content: bytes) -> str:
    """Of a file with these bytes, as the lock would have it."""
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def current_plans(root: Path) -> dict[str, str]:
    """The text of each plan by its path, from the workspace's own code, which may not be ours."""
    return json.loads(output(sys.executable, "-m", "stages.plan", cwd=root))


def restore(folder: Path, target: Path) -> None:
    """Copy a folder that DVC has deleted from its cache, if that holds all of it."""
    # DVC's index and each kind of remote have errors of their own, and all mean "not here".
    with suppress(Exception), staged(target) as draft:
        DVCFileSystem(".").get(folder.as_posix(), str(draft), recursive=True)


def folder_hash(files: dict[Path, str], folder: Path) -> str:
    """What DVC would make of a folder with files of these hashes."""
    tree = Tree()
    for path, md5 in files.items():
        tree.add(path.relative_to(folder).parts, None, HashInfo("md5", md5))
    tree.digest()
    return str(tree.hash_info.value)


class Pipeline:
    """A workspace's stages as they are now; open it again after running one."""

    def __init__(self, root: Path, plan_texts: dict[str, str] | None = None) -> None:
        """`plan_texts` spares planning again, for a caller that has just done so."""
        self.root, self._plan_texts = root.resolve(), plan_texts
        try:
            with Repo(str(self.root)) as repo:
                self.repo, graph = repo, repo.index.graph
        except DvcException as error:
            raise UserError(f"DVC cannot read the pipeline: {error}") from None
        # Not `addressing`, which is relative to a current folder that need not be the workspace.
        self.stages = {getattr(s, "name", None) or s.path_in_repo: s for s in repo.index.stages}
        names = {stage: name for name, stage in self.stages.items()}
        self.graph = networkx.relabel_nodes(graph.reverse(), names)
        position = {name: i for i, name in enumerate(self.stages)}
        self.order: list[str] = list(
            networkx.lexicographical_topological_sort(self.graph, key=position.get)
        )
        self.outputs = {
            Path(out.fs_path): (name, out) for name, s in self.stages.items() for out in s.outs
        }
        self._hashes: dict[Path, str | None] = {}

    @cached_property
    def plan_texts(self) -> dict[str, str]:
        """Each plan as `check` would write it now, whatever data/plans holds."""
        return self._plan_texts or current_plans(self.root)

    @cached_property
    def plans(self) -> dict[Path, str]:
        """The hash of each plan, by its absolute path."""
        return {self.root / path: dvc_hash(text.encode()) for path, text in self.plan_texts.items()}

    def stages_of(self, row: str, *starts: str) -> list[str]:
        """A row's own stages in order, or those of them whose names start with one of these."""
        own = [name for name in self.order if name.endswith(f"@{row}")]
        return [name for name in own if name.startswith(starts)] if starts else own

    def upstream(self, name: str) -> list[str]:
        """The stages whose outputs this one reads."""
        return sorted(self.graph.predecessors(name))

    def with_ancestors(self, *names: str) -> list[str]:
        """These stages and all that they follow from, in order."""
        wanted = set(names).union(*(networkx.ancestors(self.graph, name) for name in names))
        return [name for name in self.order if name in wanted]

    def with_descendants(self, *names: str) -> list[str]:
        """These stages and all that follow from them, in order."""
        wanted = set(names).union(*(networkx.descendants(self.graph, name) for name in names))
        return [name for name in self.order if name in wanted]

    def _relative(self, item: Any) -> Path:
        return Path(os.path.relpath(item.fs_path, self.root))

    def outputs_of(self, name: str) -> list[Path]:
        """What a stage writes, relative to the workspace."""
        return [self._relative(out) for out in self.stages[name].outs]

    def committed_outputs(self, name: str) -> list[Path]:
        """Those of a stage's outputs that are in git, and not in DVC's cache."""
        return [self._relative(out) for out in self.stages[name].outs if not out.use_cache]

    def _made_within(self, folder: Path) -> dict[Path, Any]:
        inside = f"{folder}/"
        return {p: out for p, (_, out) in self.outputs.items() if str(p).startswith(inside)}

    def makers_of(self, path: str | Path) -> list[str]:
        """The stages that write this path, or anything within it."""
        whole = self.root / path
        made = [found for found in (whole, *self._made_within(whole)) if found in self.outputs]
        return [self.outputs[found][0] for found in made]

    def hash_of(self, path: str | Path) -> str | None:
        """DVC's hash of a path as it is now, or None if it is missing.

        A missing artifact keeps the lock's hash, since no cache travels with git.
        """
        whole = Path(os.path.normpath(self.root / path))
        if whole not in self._hashes:
            self._hashes[whole] = self._compute_hash(whole)
        return self._hashes[whole]

    def _compute_hash(self, path: Path) -> str | None:
        if path.is_relative_to(self.root / paths.PLANS):
            return self.plans.get(path)
        within = self._made_within(path).items()
        absent = {
            inner: out.hash_info.value or ""
            for inner, out in within
            if out.use_cache and not out.exists
        }
        if absent:
            here = {file: dvc_hash(file.read_bytes()) for file in visible_files(path).values()}
            return folder_hash(here | absent, path)
        if path.exists():
            return Dependency(self.stages[CHECK], str(path), hash_name="md5").get_hash().value
        _, made = self.outputs.get(path, (None, None))
        return made.hash_info.value if made and made.use_cache else None

    def outside_inputs(self, names: Collection[str]) -> list[Path]:
        """The paths that these stages read and none of them writes."""
        read = {path for name in names for path in self.locked(name).inputs}
        return sorted(Path(path) for path in read if not set(self.makers_of(path)) & set(names))

    def locked(self, name: str) -> LockEntry:
        """What dvc.lock has of the paths that a stage reads and writes now."""
        stage = self.stages[name]
        deps = [dep for dep in stage.deps if not isinstance(dep, ParamsDependency)]
        inputs, outputs = (
            {self._relative(item).as_posix(): item.hash_info.value for item in items}
            for items in (deps, stage.outs)
        )
        return LockEntry(inputs=inputs, outputs=outputs)

    def compare(self, entry: LockEntry) -> Iterator[Mismatch]:
        """Each path of a lock entry that has another hash now."""
        for path, recorded in entry.inputs.items():
            if not recorded or self.hash_of(path) != recorded:
                yield Mismatch("input", path, recorded, self.hash_of(path))
        for path, recorded in entry.outputs.items():
            if not recorded or self.hash_of(path) != recorded:
                yield Mismatch("output", path, recorded, self.hash_of(path))

    def mismatches(self, name: str) -> Iterator[Mismatch]:
        """All that would make DVC run a stage: its command, its parameters and its paths.

        `check` has none: a stage that reads a plan is judged by the plan as it is now.
        """
        stage = self.stages[name]
        if stage.frozen or name == CHECK:
            return
        if stage.always_changed or stage.changed_stage():
            yield Mismatch("stage", name, None, str(stage.cmd))
        for dep in stage.deps:
            if isinstance(dep, ParamsDependency) and dep.status():
                then, now = leaves(dep.hash_info.value or {}), leaves(dep.read_params())
                keys = [key for key in then | now if then.get(key) != now.get(key)]
                for key in keys or [str(dep.def_path)]:
                    recorded = digest(then.get(key)) if dep.hash_info.value else None
                    yield Mismatch("parameter", key, recorded, digest(now.get(key)))
        yield from self.compare(self.locked(name))

    def is_stale(self, name: str) -> bool:
        """Whether DVC would run a stage, even if every missing artifact were here."""
        return any(self.mismatches(name))

    def needs_running(self, name: str) -> bool:
        """Stale, or a last stage that lacks an output, as the report lacks its explorer."""
        outs = self.stages[name].outs
        if name == CHECK:
            (out,) = outs
            planned = folder_hash(self.plans, self.root / paths.PLANS)
            return not (out.exists and planned == out.hash_info.value == out.get_hash().value)
        last = not self.graph.out_degree(name)
        return self.is_stale(name) or (last and not all(out.exists for out in outs))

    def missing_inputs(self, name: str) -> list[tuple[str, Any]]:
        """The outputs of other stages that this one reads and are not here, with their stages."""
        reads = [Path(dep.fs_path) for dep in self.stages[name].deps]
        made = [path for read in reads for path in (read, *self._made_within(read))]
        found = [self.outputs[path] for path in made if path in self.outputs]
        return [(maker, out) for maker, out in found if not out.exists]

    def committed_twin(self, missing: Any) -> Path | None:
        """A file in git with a missing output's very bytes, as predictions have under reports/."""
        for path, (_, out) in self.outputs.items():
            wanted = missing.hash_info.value
            if wanted and not out.use_cache and out.hash_info.value == wanted == self.hash_of(path):
                return path
        return None

    def with_makers(self, names: Collection[str]) -> set[str]:
        """These stages, and those that must run first since an input is neither here nor in git."""
        wanted, pending = set(names), list(names)
        while pending:
            for maker, out in self.missing_inputs(pending.pop()):
                if maker not in wanted and not self.committed_twin(out):
                    wanted.add(maker)
                    pending.append(maker)
        return wanted

    def lacks_outputs(self, name: str) -> bool:
        """Whether `dvc repro` would run a stage just to have its outputs, which no cache holds."""
        return any(not out.exists and out.changed_cache() for out in self.stages[name].outs)


@contextmanager
def checked_out(root: Path, commit: str | None) -> Iterator[Path]:
    """The workspace itself, or a scratch clone of it at a commit, which needs no DVC cache."""
    if not commit:
        yield root
        return
    with tempfile.TemporaryDirectory() as scratch:
        check_out(root, commit, Path(scratch))
        if (root / MEMO).is_dir():
            shutil.copytree(root / MEMO, Path(scratch) / MEMO)
        yield Path(scratch)
