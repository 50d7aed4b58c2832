"""`ambistory init`"""

import hashlib
import shutil
import subprocess
import sys
import tempfile
import tomllib
from argparse import Namespace
from pathlib import Path

from ruamel.yaml import YAML

from ..core import paths
from ..core.errors import UserError

PACKAGE = Path(__file__).parent.parent
SAMPLE = Path("data/sample")
SAMPLE_SYSTEMS = ("constant", "dynaord", "naive", "cce_minilm", "dxa_distilbert")
CACHES = shutil.ignore_patterns("__pycache__")


def copy_project(target: Path) -> None:
    """A wheel holds `flows` and the root files inside the package; a checkout, beside it."""
    wheel = (PACKAGE / "template").is_dir()
    root = PACKAGE / "template" if wheel else PACKAGE.parent
    inner = shutil.ignore_patterns("__pycache__", "template", "flows")
    shutil.copytree(PACKAGE, target / "stages", ignore=inner)
    shutil.copytree((PACKAGE if wheel else root) / "flows", target / "flows", ignore=CACHES)
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))
    for pattern in project["tool"]["setuptools"]["package-data"]["ambistory.template"]:
        for source in root.glob(pattern):
            copy = target / source.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)


def use_sample(workspace: Path) -> None:
    yaml = YAML()
    yaml.width = 120
    params = yaml.load(workspace / paths.PARAMS)
    params["profile"] = "demo"
    params["data"]["source"] = SAMPLE.as_posix()
    for split in paths.SPLITS:
        content = (workspace / SAMPLE / f"{split}.json").read_bytes()
        params["data"]["sha256"][split] = hashlib.sha256(content).hexdigest()
    for names in (*params["families"].values(), params["calibrated"]):
        for name in set(names) - set(SAMPLE_SYSTEMS):
            names.remove(name)
    for name in set(params["systems"]) - set(SAMPLE_SYSTEMS):
        del params["systems"][name]
    params["nightly"]["sweep_minutes"] = 0
    yaml.dump(params, workspace / paths.PARAMS)


def make_repository(workspace: Path) -> None:
    def call(*command: str) -> None:
        done = subprocess.run(command, cwd=workspace, capture_output=True, text=True)
        if done.returncode:
            raise UserError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")

    call("git", "init", "--initial-branch=main")
    call("git", "add", "--all", "--force")
    known = subprocess.run(["git", "var", "GIT_AUTHOR_IDENT"], cwd=workspace, capture_output=True)
    if known.returncode:  # DVC experiments are commits too, so the name has to stay
        call("git", "config", "user.name", "ambistory")
        call("git", "config", "user.email", "ambistory@localhost")
        print("git has no user name, so this workspace commits as ambistory", file=sys.stderr)
    call("git", "commit", "--message", "Start an ambistory workspace")


def main(arguments: Namespace) -> None:
    target: Path = arguments.dir
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UserError(f"{target} already exists and is not an empty folder")
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "workspace"
        copy_project(draft)
        if arguments.sample:
            use_sample(draft)
        make_repository(draft)
        shutil.copytree(draft, target, dirs_exist_ok=True)
    print(f"{target.resolve()} is ready: run `dvc repro` there")
