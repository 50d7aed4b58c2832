"""DVC's graph, and what DVC's lock says of each stage in it."""

import hashlib
import os
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import networkx
from dvc.dependency import ParamsDependency
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc_data.hashfile.hash_info import HashInfo
from dvc_data.hashfile.tree import Tree

from ..core.errors import UserError
from ..core.files import digest, visible_files
from . import paths
from .memo import remembered_hash
from .plans import current_plans, plan_hash

CHECK = "check"
TRAINING_STAGES = ("freeze_", "prime@", "pretrain_", "train_")  # how their names start
COSTLY_STAGES = (*TRAINING_STAGES, "reseed@", "predict_", "analyse_")


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()


def _folder_hash(files: dict[Path, str], folder: Path) -> str:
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
        """The hash of each of those."""
        return {self.root / path: plan_hash(text) for path, text in self.plan_texts.items()}

    def stages_of(self, row: str, *starts: str) -> list[str]:
        """A row's own stages in order, or those of them whose names start with one of these."""
        own = [name for name in self.order if name.endswith(f"@{row}")]
        return [name for name in own if name.startswith(starts)] if starts else own

    def upstream(self, name: str) -> list[str]:
        return sorted(self.graph.predecessors(name))

    def with_ancestors(self, *names: str) -> list[str]:
        wanted = set(names).union(*(networkx.ancestors(self.graph, name) for name in names))
        return [name for name in self.order if name in wanted]

    def with_descendants(self, *names: str) -> list[str]:
        wanted = set(names).union(*(networkx.descendants(self.graph, name) for name in names))
        return [name for name in self.order if name in wanted]

    def outputs_of(self, name: str) -> list[Path]:
        """Relative to the workspace."""
        return [Path(out.fs_path).relative_to(self.root) for out in self.stages[name].outs]

    def committed_outputs(self, name: str) -> list[Path]:
        """Relative to the workspace."""
        outs = self.stages[name].outs
        return [Path(out.fs_path).relative_to(self.root) for out in outs if not out.use_cache]

    def _made_within(self, folder: Path) -> dict[Path, Any]:
        inside = f"{folder}/"
        return {p: out for p, (_, out) in self.outputs.items() if str(p).startswith(inside)}

    def _hash(self, item: Any) -> str | None:
        """Of a dep or an output. A missing artifact has not changed: no cache travels with git."""
        path = Path(item.fs_path)
        if path not in self._hashes:
            _, made = self.outputs.get(path, (None, None))
            absent = {
                inner: out.hash_info.value or ""
                for inner, out in self._made_within(path).items()
                if out.use_cache and not out.exists
            }
            if path.is_relative_to(self.root / paths.PLANS):
                found = self.plans.get(path)
            elif absent:
                here = {file: _md5(file.read_bytes()) for file in visible_files(path).values()}
                found = _folder_hash(here | absent, path)
            elif item.exists:
                found = item.get_hash().value
            else:
                found = made.hash_info.value if made and made.use_cache else None
            self._hashes[path] = found
        return self._hashes[path]

    def known_hash(self, path: Path) -> str | None:
        """A plan as it is now, an output as the lock has it, or a user's file if it is here."""
        if path.is_relative_to(paths.PLANS):
            return self.plans.get(self.root / path, "")
        if made := self.outputs.get(self.root / path):
            return made[1].hash_info.value
        return remembered_hash(self.root, str(path)) if (self.root / path).exists() else None

    def outside_inputs(self, names: Collection[str]) -> list[Path]:
        """The files that these stages read and none of them makes, relative to the workspace."""
        made = [path for path, (maker, _) in self.outputs.items() if maker in names]
        deps = (dep for name in names for dep in self.stages[name].deps)
        read = {Path(dep.fs_path) for dep in deps if not isinstance(dep, ParamsDependency)}
        outside = (path for path in read if not any(out.is_relative_to(path) for out in made))
        return sorted(path.relative_to(self.root) for path in outside)

    def changes(self, name: str) -> Iterator[Path | str]:
        """What is not as the lock has it: a path that a stage reads or writes, or a parameter.

        `check` has none: a stage that reads a plan is judged by the plan as it is now.
        """
        stage = self.stages[name]
        if stage.frozen or name == CHECK:
            return
        if stage.always_changed or stage.changed_stage():
            yield f"the stage {name}"
        for item in (*stage.deps, *stage.outs):
            if isinstance(item, ParamsDependency):
                for keys in item.status().values():
                    yield from keys if isinstance(keys, dict) else [str(item.def_path)]
            elif not item.hash_info or self._hash(item) != item.hash_info.value:
                yield Path(os.path.relpath(item.fs_path, self.root))

    def is_stale(self, name: str) -> bool:
        return any(self.changes(name))

    def fingerprint(self, name: str) -> str:
        """Of all that the stage would read if it ran now, and of the files it has in git."""
        stage = self.stages[name]
        items = [*stage.deps, *(out for out in stage.outs if not out.use_cache)]
        facts = [
            item.read_params() if isinstance(item, ParamsDependency) else self._hash(item)
            for item in items
        ]
        return digest([stage.cmd, facts])

    def needs_running(self, name: str) -> bool:
        """Stale, or a last stage that lacks an output, as the report lacks its explorer."""
        outs = self.stages[name].outs
        if name == CHECK:
            (out,) = outs
            planned = _folder_hash(self.plans, self.root / paths.PLANS)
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
            if wanted and not out.use_cache and out.hash_info.value == wanted == self._hash(out):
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
