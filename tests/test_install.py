"""Clean installs outside the checkout: `make test-install`."""

import json
import os
import sys

import pytest

from tests.support import ROOT, ratings_in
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
    outside.run("env/bin/pip", "install", "--constraint", clone / "constraints.txt", requirement)
    (site,) = (tmp_path / "env").glob("lib/*/site-packages")
    assert not [name for name in ("stages", "flows") if (site / name).exists()]
    path = f"{tmp_path / 'env/bin'}{os.pathsep}{os.defpath}"
    outside.run("ambistory", "init", "study", "--sample", PATH=path)
    study = Workspace(tmp_path / "study")
    study.run("dvc", "repro", PATH=path)
    assert "dxa_distilbert" in (study / "reports/index.html").read_text()
    study.run("ambistory", "pack", "../packed", "--system", "dynaord_calibrated", PATH=path)
    code = "import ambistory; print(ambistory.load('packed').rate('study/data/raw/test.json'))"
    rated = json.loads(outside.run("env/bin/python", "-c", code).stdout)
    expected = ratings_in(study.text("reports/predictions/dynaord_calibrated/test.jsonl"))
    assert rated == pytest.approx(expected, abs=0.1)  # in bf16, batches round differently
    assert (site / "ambistory/py.typed").is_file()
    assert (
        "already at" in study.clone(tmp_path / "kept").run("ambistory", "upgrade", PATH=path).stdout
    )
    assert "up to date" in study.run("ambistory", "update", PATH=path).stdout
