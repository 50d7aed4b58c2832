"""Clean installs outside the checkout: `make test-install`."""

import os
import sys

import pytest

from tests.support import ROOT
from tests.workspaces import Workspace

pytestmark = pytest.mark.install


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_makes_a_workspace_that_reproduces(source, tmp_path):
    outside, clone = Workspace(tmp_path), Workspace(ROOT).clone(tmp_path / "clone")
    requirement = f"git+{clone.root.as_uri()}"
    if source == "wheel":
        clone.run(sys.executable, "-m", "build", "--wheel")
        (requirement,) = (clone / "dist").glob("*.whl")
    outside.run(sys.executable, "-m", "venv", "env")
    outside.run("env/bin/pip", "install", requirement)
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    assert not [name for name in ("stages", "flows") if (site / name).exists()]
    path = f"{tmp_path / 'env/bin'}{os.pathsep}{os.defpath}"
    outside.run("ambistory", "init", "study", "--sample", PATH=path)
    study = Workspace(tmp_path / "study")
    study.run("dvc", "repro", PATH=path)
    assert "dxa_distilbert" in (study / "reports/index.html").read_text()
    assert "up to date" in study.run("ambistory", "update", PATH=path).stdout
