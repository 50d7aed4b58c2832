"""git's merge driver for params.yaml, dvc.lock and dvc.yaml, which merges keys, not lines."""

import io
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ..core.errors import run
from ..core.params import Params
from ..runs.migrations import migrate_own_stages
from ..runs.rows import Row, declared_rows, drop_row
from ..runs.run import system_blocks
from ..workspace import paths
from ..workspace.settings import ParamsDraft, load_yaml

ABSENT: Any = object()
BASE, OURS, THEIRS = range(3)
WHOLE_STAGES = 2  # the depth at which dvc.yaml and dvc.lock have their stages


def _are_names(*values: object) -> bool:
    return all(isinstance(v, list) and all(isinstance(x, str) for x in v) for v in values)


@dataclass(frozen=True)
class Merge:
    """One three-way merge by key. Where both sides changed a key, it takes the `winner`'s."""

    winner: int
    is_upgrade: bool  # so that "theirs" is a release, and no colleague's branch

    def into(self, target: Any, sides: list[Any], depth: int = sys.maxsize) -> None:
        """Change `target`, a copy of one side with its comments, into the merge of the three."""
        for key in {**sides[OURS], **sides[THEIRS]}:
            values = [side.get(key, ABSENT) for side in sides]
            if depth > 1 and all(isinstance(value, dict) for value in values):
                self.into(target[key], values, depth - 1)
            elif (merged := self._value(values, is_whole=depth == 1)) is ABSENT:
                target.pop(key, None)
            elif target.get(key, ABSENT) != merged:
                target[key] = merged

    def _value(self, values: list[Any], is_whole: bool) -> Any:
        base, ours, theirs = values
        if ours == base:
            return theirs
        if theirs in (base, ours):
            return ours
        if self.is_upgrade and not is_whole and ours is ABSENT and isinstance(base, dict):
            return ABSENT  # a block that the user removed, whatever the release did to it
        if _are_names(base, ours, theirs):
            kept = [name for name in ours if name in theirs or name not in base]
            return kept + [name for name in theirs if name not in base + ours]
        return values[self.winner]

    def params(self, texts: list[str]) -> str:
        """params.yaml, with our comments and those that they added."""
        draft, theirs = ParamsDraft(texts[OURS]), ParamsDraft(texts[THEIRS])
        sides = [load_yaml(texts[BASE]), load_yaml(texts[OURS]), load_yaml(texts[THEIRS])]
        if self.is_upgrade:
            for row in colliding_rows(*sides):
                drop_row(sides[THEIRS], row)
        else:
            sides[THEIRS] = theirs.params  # with the comments beside its values
            draft.comments.take_edits(ParamsDraft(texts[BASE]).comments, theirs.comments)
        for section in sides[OURS].keys() & sides[THEIRS].keys() - sides[BASE].keys():
            if isinstance(sides[OURS][section], dict):  # both have added it, each for its own rows
                sides[BASE][section] = {}
        self.into(draft.params, sides)
        if self.is_upgrade:
            _drop_incomplete_additions(draft.params, sides[OURS])
        return draft.text()

    def pipeline(self, texts: list[str]) -> str:
        """An upgrade's dvc.yaml, with the release's anchors and comments."""
        sides = [load_yaml(text, paths.PIPELINE) for text in texts]
        target = load_yaml(texts[THEIRS], paths.PIPELINE, keep_layout=True)
        self.into(target, sides, WHOLE_STAGES)
        migrate_own_stages(target["stages"], sides[BASE]["stages"], sides[THEIRS]["stages"])
        yaml, text = YAML(), io.StringIO()
        yaml.width, yaml.preserve_quotes = 200, True
        yaml.dump(target, text)
        return text.getvalue()

    def lock(self, texts: list[str]) -> str:
        """dvc.lock. A stage that serves every row is cheap, so ours is kept, to be run again."""
        target = load_yaml(texts[OURS], paths.LOCK, keep_layout=True)
        base, ours, theirs = (load_yaml(text or "stages: {}", paths.LOCK) for text in texts)
        for stage, entry in ours["stages"].items():
            if "@" not in stage and entry != base["stages"].get(stage):
                theirs["stages"][stage] = entry
        self.into(target, [base, ours, theirs], WHOLE_STAGES)
        YAML().dump(target, text := io.StringIO())
        return text.getvalue()

    def text(self, texts: list[str], name: str) -> str:
        """The merge of a file's three versions."""
        by_name = {paths.PARAMS: self.params, paths.PIPELINE: self.pipeline, paths.LOCK: self.lock}
        return by_name[Path(Path(name).name)](texts)


def _drop_incomplete_additions(merged: Params, ours: Params) -> None:
    """An ensemble that the release adds may hold a system that the user has removed."""
    rows, own = declared_rows(merged), declared_rows(ours)
    for row in rows.values():
        if row.name not in own and not rows.keys() >= set(row.parents):
            drop_row(merged, row)


def colliding_rows(base: Params, ours: Params, theirs: Params) -> list[Row]:
    """The release's new rows whose names the user has taken, and those that are built on them."""
    before, blocks = declared_rows(base), system_blocks(theirs)
    taken = {name.lower() for name in declared_rows(ours) if name not in before}
    added = [row for row in declared_rows(theirs).values() if row.name not in before]

    def collides(row: Row) -> bool:
        sources = {*row.parents, blocks.get(row.name, {}).get("extends")}
        built_on = [other for other in added if other.name in sources]
        if row.kind != "calibrated" and row.name.lower() in taken:
            return True
        return any(map(collides, built_on))

    return list(filter(collides, added))


def main(base: str, ours: str, theirs: str, name: str, occasion: str = "") -> None:
    """Leaves three versions that differ only where both changed one key, for git to mark."""
    files, is_upgrade = [Path(base), Path(ours), Path(theirs)], occasion == "upgrade"
    texts = [file.read_text(encoding="utf-8") for file in files]
    versions = [Merge(winner, is_upgrade).text(texts, name) for winner in (BASE, OURS, THEIRS)]
    for file, text in zip(files, versions, strict=True):
        file.write_text(text, encoding="utf-8")
    labels = ["-L", "yours", "-L", "before", "-L", "the release" if is_upgrade else "theirs"]
    sys.exit(bool(subprocess.call(["git", "merge-file", *labels, ours, base, theirs])))


if __name__ == "__main__":
    run(main)
