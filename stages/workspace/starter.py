"""The files that a new workspace starts with."""

import shutil
import tomllib
from pathlib import Path

from ..core.files import content_hash, write_text
from . import paths
from .release import IN_WHEEL, PACKAGE, TEMPLATE
from .settings import ParamsDraft

# The subjects of the commits that hold these files untouched, which `upgrade` merges from.
STARTED, RELEASED = "Start an ambistory workspace", "Take the files of ambistory"
SAMPLE = Path("data/sample")
SAMPLE_SYSTEMS = ("constant", "dynaord", "naive", "cce_minilm", "dxa_distilbert", "flan", "judge")


def write_starter(target: Path, sample: bool) -> None:
    """Write a new workspace's files: this release's code, settings and docs."""
    ignore = shutil.ignore_patterns("__pycache__", "template", "flows")
    shutil.copytree(PACKAGE, target / "stages", ignore=ignore)
    shutil.copytree((PACKAGE if IN_WHEEL else TEMPLATE) / "flows", target / "flows", ignore=ignore)
    project = tomllib.loads((TEMPLATE / "pyproject.toml").read_text(encoding="utf-8"))
    for pattern in project["tool"]["setuptools"]["package-data"]["ambistory.template"]:
        for source in TEMPLATE.glob(pattern):
            copy = target / source.relative_to(TEMPLATE)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
    for own in ("README.md", "Makefile"):
        shutil.copyfile(PACKAGE / "starter" / own, target / own)
    if sample:
        _use_sample(target)


def _use_sample(workspace: Path) -> None:
    draft = ParamsDraft((workspace / paths.PARAMS).read_text(encoding="utf-8"))
    params = draft.params
    params["profile"] = "demo"
    params["data"]["source"] = SAMPLE.as_posix()
    params["data"]["senses"] = (SAMPLE / "senses").as_posix()
    for section in ("long", "combined", "members"):
        params[section].clear()
    for split in paths.SPLITS:
        params["data"]["sha256"][split] = content_hash(workspace / SAMPLE / f"{split}.json")
    for names in (*params["families"].values(), params["calibrated"], params["primed"]):
        for name in set(names) - set(SAMPLE_SYSTEMS):
            names.remove(name)
    for name in set(params["systems"]) - set(SAMPLE_SYSTEMS):
        del params["systems"][name]
    params["nightly"]["sweep_minutes"] = 0
    write_text(workspace / paths.PARAMS, draft.text())
