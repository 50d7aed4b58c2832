"""Scratch workspaces, driven through real git and DVC."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from stages.workspace.pipeline import COSTLY_STAGES
from tests.support import ROOT, missing, override


class Workspace:
    def __init__(self, root):
        self.root = Path(root)

    def __truediv__(self, path):
        return self.root / path

    def run(self, *command, ok=True, **env):
        done = subprocess.run(
            [str(part) for part in command],
            cwd=self.root,
            env=os.environ | env,
            capture_output=True,
            text=True,
            timeout=1800,  # the install test downloads torch
        )
        assert (done.returncode == 0) == ok, done.stdout[-3000:] + done.stderr[-3000:]
        return done

    def git(self, *arguments):
        return self.run("git", *arguments).stdout.strip()

    def json(self, path):
        return json.loads((self / path).read_bytes())

    def params(self):
        return YAML(typ="safe").load(self / "params.yaml")

    def set(self, **changes):
        YAML().dump(override(self.params(), changes), self / "params.yaml")

    def keep_only(self, *names):
        params = self.params()
        families = {
            f: [n for n in listed if n in names] for f, listed in params["families"].items()
        }
        self.set(
            families=families,
            systems={name: params["systems"][name] for name in names},
            calibrated=[name for name in params["calibrated"] if name in names],
        )
        if "primed" in params:  # which 0.1.0 lacks
            primed = [name for name in params["primed"] if name in names]
            self.set(primed=primed, long={}, combined={}, members={})

    def append(self, path, text):
        (self / path).write_text((self / path).read_text() + text)

    def edit(self, path, old, new):
        assert old in self.text(path)
        (self / path).write_text(self.text(path).replace(old, new))

    def text(self, path):
        return (self / path).read_text()

    def refusal(self, *arguments):
        """What an `ambistory` command said as it failed."""
        said = self.run("ambistory", *arguments, ok=False).stderr
        assert "Traceback" not in said
        return said

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "A change")

    def copy(self, target):
        return Workspace(shutil.copytree(self.root, target, symlinks=True))

    def clone(self, target):
        self.git(
            "clone", "--config", "user.name=t", "--config", "user.email=t@localhost", ".", target
        )
        return Workspace(target)


def stages_run(done):
    """The stages whose commands DVC ran, from its output, apart from `check`, which always runs."""
    lines = done.stdout.splitlines()
    names = [line.split("'")[1] for line in lines if line.startswith("Running stage")]
    return [name for name in names if name != "check"]


def costly(done):
    """Those of the stages run that train or predict."""
    return [name for name in stages_run(done) if name.startswith(COSTLY_STAGES)]


def status(workspace):
    """What `ambistory status` lists, by name."""
    listed = json.loads(workspace.run("ambistory", "status", "--json").stdout)
    return {result["name"]: result for result in listed}


def follow_guide(workspace, guide):
    """Add the `overlap` family by the code blocks of a guide."""
    blocks = dict(re.findall(r"```\w+\n# ([\w./]+)[^\n]*\n(.*?)```", guide.read_text(), re.DOTALL))
    (workspace / "stages/systems/overlap.py").write_text(blocks["stages/systems/overlap.py"])
    workspace.append("dvc.yaml", "\n" + blocks["dvc.yaml"])
    added = YAML(typ="safe").load(blocks["params.yaml"])
    workspace.set(**{f"{part}.overlap": added[part]["overlap"] for part in ("families", "systems")})


def quick_workspace(root):
    """The sample, with families that need no torch and so train in a second."""
    subprocess.run(["ambistory", "init", root, "--sample"], check=True, capture_output=True)
    workspace = Workspace(root)
    workspace.keep_only("constant")
    shutil.copy(ROOT / "tests/noisy.py.txt", workspace / "stages/systems/noisy.py")
    for step in ("train", "record"):
        workspace.append(
            "dvc.yaml", f'  {step}_noisy: {{foreach: "${{families.noisy}}", do: *{step}}}\n'
        )
    settings = {"noisy": {"set": []}, "loud": {"set": ["systems.noisy.noise=0.9"]}}
    sweep = {
        "system": "noisy",
        "reference": "noisy",
        "seeds": [42],
        "common": [],
        "settings": settings,
    }
    workspace.set(calibrated=["noisy"], sweep=sweep, **{"families.noisy": ["noisy"]})
    workspace.set(**{"systems.noisy": {"family": "noisy", "noise": 0.5}})
    workspace.commit()
    return workspace


def new_workspace(root, checkpoint):
    """The sample, with `constant` and a tiny DynaOrd."""
    subprocess.run(["ambistory", "init", root, "--sample"], check=True, capture_output=True)
    workspace = Workspace(root)
    workspace.keep_only("constant", "dynaord")
    encoder = {"checkpoint": checkpoint, "layers": 2, "frozen_layers": 1}
    workspace.set(device="cpu", precision="fp32", **{"profiles.demo.dynaord.encoder": encoder})
    workspace.commit()
    return workspace


def released_workspace(commit, folder):
    """A sample workspace, made by the code of a release."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        missing("the repository's history")
    (folder / "release").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder / "release", check=True)
    init = (sys.executable, "-m", "stages.cli", "init", "../old", "--sample")
    Workspace(folder / "release").run(*init)
    return Workspace(folder / "old")
