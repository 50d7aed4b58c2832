"""git's merge driver for params.yaml and dvc.yaml, which merges keys rather than lines."""

import io
import subprocess
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ..core.errors import run
from ..core.params import Params
from ..results.rows import Row, declared_rows
from ..workspace import paths
from ..workspace.resolving import system_blocks
from ..workspace.settings import ParamsDraft, load_yaml
from .editing import drop_row

ABSENT: Any = object()
BASE, OURS, THEIRS = range(3)


def _are_names(*values: object) -> bool:
    return all(isinstance(v, list) and all(isinstance(x, str) for x in v) for v in values)


def merge_into(target: Any, sides: list[Any], winner: int, depth: int) -> None:
    """Change `target`, a copy of one side with its comments, into the merge of the three."""
    for key in {**sides[OURS], **sides[THEIRS]}:
        base, ours, theirs = values = [side.get(key, ABSENT) for side in sides]
        if depth > 1 and all(isinstance(value, dict) for value in values):
            merge_into(target[key], values, winner, depth - 1)
            continue
        if theirs in (base, ours) or ours == base:
            merged = theirs if ours == base else ours
        elif depth > 1 and ours is ABSENT and isinstance(base, dict):
            merged = ABSENT  # a block that the user removed, whatever the release did to it
        elif _are_names(*values):
            merged = [x for x in ours if x in theirs or x not in base]
            merged += [x for x in theirs if x not in base + ours]
        else:
            merged = values[winner]
        if merged is ABSENT:
            target.pop(key, None)
        elif target.get(key, ABSENT) != merged:
            target[key] = merged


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


def merged_text(texts: list[str], name: str, winner: int) -> str:
    """The user's comments stay in params.yaml; the release's anchors, in dvc.yaml."""
    sides = [load_yaml(text, name) for text in texts]
    if name == paths.PARAMS.name:
        for row in colliding_rows(*sides):
            drop_row(sides[THEIRS], row)
        for section in sides[OURS].keys() & sides[THEIRS].keys() - sides[BASE].keys():
            if isinstance(sides[OURS][section], dict):  # both have added it, each for its own rows
                sides[BASE][section] = {}
        draft = ParamsDraft(texts[OURS])
        merge_into(draft.params, sides, winner, depth=sys.maxsize)
        _drop_incomplete_additions(draft.params, sides[OURS])
        return draft.text()
    target = load_yaml(texts[THEIRS], name, keep_layout=True)
    merge_into(target, sides, winner, depth=2)  # a stage is taken whole
    yaml, text = YAML(), io.StringIO()
    yaml.width, yaml.preserve_quotes = 200, True
    yaml.dump(target, text)
    return text.getvalue()


def main(base: str, ours: str, theirs: str, name: str) -> None:
    """The three versions then differ only where both changed one key, which git marks."""
    files = [Path(base), Path(ours), Path(theirs)]
    texts = [file.read_text(encoding="utf-8") for file in files]
    versions = [merged_text(texts, name, winner) for winner in (BASE, OURS, THEIRS)]
    for file, text in zip(files, versions, strict=True):
        file.write_text(text, encoding="utf-8")
    labels = ["-L", "yours", "-L", "before", "-L", "the release"]
    sys.exit(bool(subprocess.call(["git", "merge-file", *labels, ours, base, theirs])))


if __name__ == "__main__":
    run(main)
