"""DVC's graph, and what DVC's lock says of each stage in it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import networkx
from dvc.dependency import ParamsDependency
from dvc.exceptions import DvcException
from dvc.repo import Repo

from .processes import FlowError

# A missing artifact is not a change: the DVC cache does not travel with git.
MISSING = ("deleted", "not in cache")


class Pipeline:
    """A workspace's stages as they are now; open it again after running one."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        try:
            with Repo(str(self.root)) as repo:
                self.repo, graph = repo, repo.index.graph
        except DvcException as error:
            raise FlowError(f"DVC cannot read the pipeline: {error}") from None
        # Not `addressing`, which is relative to a current folder that need not be the workspace.
        self.stages = {getattr(s, "name", None) or s.path_in_repo: s for s in repo.index.stages}
        names = {stage: name for name, stage in self.stages.items()}
        self.graph = networkx.relabel_nodes(graph.reverse(), names)
        position = {name: i for i, name in enumerate(self.stages)}
        self.order: list[str] = list(
            networkx.lexicographical_topological_sort(self.graph, key=position.get)
        )
        self.outputs = {
            out.fs_path: (name, out) for name, s in self.stages.items() for out in s.outs
        }

    def upstream(self, name: str) -> list[str]:
        return sorted(self.graph.predecessors(name))

    def with_ancestors(self, *names: str) -> list[str]:
        wanted = set(names).union(*(networkx.ancestors(self.graph, name) for name in names))
        return [name for name in self.order if name in wanted]

    def with_descendants(self, *names: str) -> list[str]:
        wanted = set(names).union(*(networkx.descendants(self.graph, name) for name in names))
        return [name for name in self.order if name in wanted]

    def is_stale(self, name: str) -> bool:
        stage = self.stages[name]
        if stage.frozen:
            return False
        if stage.always_changed or stage.changed_stage():
            return True
        for dep in stage.deps:
            if state := dep.status().get(str(dep)):
                _, made = self.outputs.get(dep.fs_path, (None, None))
                if state not in MISSING or made is None or made.hash_info != dep.hash_info:
                    return True
        for out in stage.outs:
            state = out.status().get(str(out))
            if not out.hash_info or (state and not (out.use_cache and state in MISSING)):
                return True
        return False

    def needs_running(self, name: str) -> bool:
        """Stale, or a last stage that lacks an output, as the report lacks its explorer."""
        last = not self.graph.out_degree(name)
        return self.is_stale(name) or (last and not all(o.exists for o in self.stages[name].outs))

    def missing_inputs(self, name: str) -> list[tuple[str, Any]]:
        """The outputs of other stages that this one reads and are not here, with their stages."""
        reads = [Path(dep.fs_path) for dep in self.stages[name].deps]
        return [
            (maker, out)
            for path, (maker, out) in self.outputs.items()
            if not out.exists and any(Path(path).is_relative_to(read) for read in reads)
        ]

    def committed_twin(self, missing: Any) -> Path | None:
        """A file in git with a missing output's very bytes, as predictions have under reports/."""
        for path, (_, out) in self.outputs.items():
            if not out.use_cache and out.hash_info == missing.hash_info and not out.status():
                return Path(path)
        return None

    def fingerprint(self, names: list[str]) -> str:
        """Of the commands, parameters, code and outside data that these stages read."""
        facts: list[object] = []
        for name in names:
            facts.append(self.stages[name].cmd)
            for dep in self.stages[name].deps:
                maker, made = self.outputs.get(dep.fs_path, (None, None))
                if isinstance(dep, ParamsDependency):
                    facts.append(dep.read_params())
                elif maker not in names:
                    facts.append((made.hash_info if made else dep.get_hash()).value)
        return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()
