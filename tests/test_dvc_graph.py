"""dvc.yaml against the code: exact dependencies, and imports that go one way."""

import subprocess
import sys
from pathlib import Path

import pytest
from stages.core.sources import imported_files

from stages.workspace.graph import Pipeline
from tests.support import ROOT, shipped_params

SYSTEMS = shipped_params()["systems"]


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(ROOT)


def reads(pipeline, name, file):
    return any(file.is_relative_to(dep.fs_path) for dep in pipeline.stages[name].deps)


def test_each_stages_deps_cover_the_modules_it_imports(pipeline):
    for name, stage in pipeline.stages.items():
        module = stage.cmd.split()[2].replace(".", "/")
        files, system = imported_files(ROOT / f"{module}.py"), name.partition("@")[2]
        trainer = f"train_{SYSTEMS[system]['family']}@{system}" if system in SYSTEMS else None
        if trainer and module.endswith(("freeze", "train")):
            files |= imported_files(ROOT / f"stages/systems/{SYSTEMS[system]['family']}.py")
        # A model holds the hash of the code that trained it.
        readers = [name, trainer] if module.endswith("analyse") else [name]
        assert not [f for f in files if not any(reads(pipeline, r, f) for r in readers)], name


def trainings(names):
    costly = ("train_", "pretrain_", "freeze_")
    return {name.partition("@")[2] for name in names if name.startswith(costly)}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("stages/systems/ser.py", {"ser_bert", "ser_deberta", "ser_distilbert"}),
        ("stages/systems/dynaord.py", {"dynaord"}),
        ("stages/nn/loop.py", set(SYSTEMS) - {"constant"}),
        ("stages/html/templates/index.html", set()),
        ("stages/results/intervals.py", set()),
        ("docs/systems.md", set()),
    ],
)
def test_what_an_edit_retrains(pipeline, file, expected):
    edited = [name for name in pipeline.order if reads(pipeline, name, ROOT / file)]
    assert trainings(pipeline.with_descendants(*edited)) == expected


def test_the_loss_reaches_only_dynaords_training(pipeline):
    def tracks_loss(name):
        keys = [key for dep in pipeline.stages[name].params for key in dep.params]
        return any(key.split(".")[0] == "loss" for key in keys)

    assert list(filter(tracks_loss, pipeline.order)) == ["train_dynaord@dynaord"]


def test_validation_precedes_all_training_and_test_never_reaches_it(pipeline):
    for name in pipeline.order:
        if name.startswith("train_"):
            assert "validate" in pipeline.with_ancestors(name)
            assert not reads(pipeline, name, ROOT / "data/prepared/test.parquet")


@pytest.mark.parametrize(
    ("layer", "allowed"),
    [
        ("core", set()),
        ("inputs", {"core"}),
        ("nn", {"core"}),
        ("systems", {"core", "inputs", "nn"}),
        ("results", {"core"}),
        ("html", {"core", "results"}),
    ],
)
def test_imports_go_one_way(layer, allowed):
    files = set().union(*map(imported_files, (ROOT / "stages" / layer).glob("*.py")))
    assert {file.parent.name for file in files} <= {layer, *allowed}


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("stages.cli", "numpy"),
        ("stages.commands.score, stages.commands.compare", "torch pandas great_expectations dvc"),
        ("stages.report", "torch"),
        ("flows.serve", "stages"),
    ],
)
def test_heavy_imports_stay_out(modules, absent):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not set(absent.split()) & set(loaded)


def test_the_package_list_is_complete():
    listed = (ROOT / "pyproject.toml").read_text()
    for package in Path(ROOT, "stages").glob("*/__init__.py"):
        assert f'"ambistory.{package.parent.name}",' in listed
