"""What each kind of change makes stale, in the shipped pipeline."""

import ast
import hashlib
import json
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from stages.runs.plans import Plans
from stages.runs.run import system_blocks
from stages.workspace.code import Code, canonical
from stages.workspace.pipeline import Pipeline, current_plans
from stages.workspace.starter import write_starter
from tests.support import ROOT, SAMPLE, shipped_params
from tests.workspaces import Workspace

pytestmark = pytest.mark.slow

SYSTEMS = set(system_blocks(shipped_params()))


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(ROOT)


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """Without the evidence of the committed results, which keeps their older plans."""
    write_starter(root := tmp_path_factory.mktemp("shipped") / "copy", sample=False)
    return current_plans(root)


@pytest.fixture
def copy(tmp_path):
    write_starter(tmp_path / "copy", sample=False)
    return Workspace(tmp_path / "copy")


def changed(before, after):
    """The plans of rows that differ. The sweep's and the list of runs follow from those."""
    differing = {path.removeprefix("data/plans/") for path in before if before[path] != after[path]}
    return {path for path in differing if not path.startswith(("sweep.", "runs.json"))}


def retrained(before, after):
    return {
        path.partition("/")[0] for path in changed(before, after) if path.endswith("/train.json")
    }


def test_comments_docstrings_and_formatting_change_no_plan(copy, shipped):
    for file in (copy / "stages").rglob("*.py"):
        reformatted = ast.unparse(ast.parse(file.read_text()))
        file.write_text(f'"""Another docstring."""\n# A comment.\n{reformatted}\n')
    assert current_plans(copy.root) == shipped


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("systems/ser.py", {"ser_bert", "ser_deberta", "ser_distilbert", "ser_distilbert_full"}),
        ("nn/loop.py", SYSTEMS - {"constant"}),
        ("artifacts.py", SYSTEMS),
        ("stats/intervals.py workspace/paths.py inputs/corpus.py rating/model.py", set()),
    ],
)
def test_what_an_edit_retrains(copy, shipped, file, expected):
    """artifacts.py decides, for one, whether DXA gets its first phase's weights."""
    for name in file.split():
        copy.append(f"stages/{name}", "EDITED = True\n")
    assert retrained(shipped, current_plans(copy.root)) == expected


def test_a_setting_reaches_only_the_steps_that_read_it(copy, shipped):
    copy.set(
        **{"loss.alpha_T": 0.6, "systems.dxa_bert.thaw_every": 9, "systems.rival.seeds": [42, 1]}
    )
    steps = {"dynaord/train.json", "dxa_bert/train.json", "rival/reseed.json", "report.code"}
    assert changed(shipped, current_plans(copy.root)) == {*steps, "dynaord_full/train.json"}


@pytest.mark.parametrize(
    ("suffix", "expected"), [(".1", SYSTEMS - {"constant"}), ("+cu130", set())]
)
def test_upgrading_torch_is_a_change_and_another_build_is_not(
    shipped, copy, tmp_path, monkeypatch, suffix, expected
):
    version = json.loads(shipped["data/plans/rival/train.json"])["libraries"]["torch"] + suffix
    (tmp_path / "torch-0.dist-info").mkdir()
    (tmp_path / "torch-0.dist-info/METADATA").write_text(f"Name: torch\nVersion: {version}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert retrained(shipped, current_plans(copy.root)) == expected


def test_a_checkpoint_folder_is_known_by_its_contents(copy, tiny):
    shutil.copytree(tiny, copy / "mine")
    copy.set(**{"systems.rival.encoder.checkpoint": "mine"})
    before = current_plans(copy.root)
    weights = (copy / "mine/pytorch_model.bin").read_bytes()
    (copy / "mine/pytorch_model.bin").write_bytes(weights[::-1])
    expected = {"rival/freeze.json", "rival/prime.json", "rival/train.json", "report.code"}
    assert changed(before, current_plans(copy.root)) == expected
    (copy / "mine/pytorch_model.bin").write_bytes(weights)
    assert current_plans(copy.root) == before


def test_another_wordnet_retrains_the_systems_that_read_it(copy, shipped, monkeypatch):
    monkeypatch.setenv("WNSEARCHDIR", str(SAMPLE / "senses/wordnet"))
    after = current_plans(copy.root)
    assert retrained(shipped, after) == {name for name in SYSTEMS if name.startswith("ser_")}
    assert {"wordnet.json", "senses.json"} <= changed(shipped, after)


TRICKY = """
class A(B, metaclass=M):
    'A docstring.'
    x: int = 0
    async def f(self, a, /, b=-1.5, *c, d: str = 'é🙂', **e) -> None:
        print(f"{a!r:>{b}.{d}f} and {{braces}}" "more" f"{c=}{d:}", b'', f"", ...)
        match e:
            case {'k': [1, *rest]} if rest: return lambda: (yield)
try: pass
except* ValueError as error: raise
"""
DUMP = "import ast, sys; from code_hash import canonical\n"
DUMP += "print(ascii(canonical(ast.parse(sys.stdin.read()))))"


def test_the_hash_is_the_same_under_every_python(tmp_path):
    """The digest was made under 3.11, 3.12 and 3.13. Any of them that is on PATH runs too."""
    expected = ascii(canonical(ast.parse(TRICKY)))
    assert hashlib.sha256(expected.encode()).hexdigest()[:16] == "05806d03306da2ed"
    shutil.copy(ROOT / "stages/workspace/code.py", tmp_path / "code_hash.py")
    for python in filter(None, map(shutil.which, ("python3.11", "python3.12", "python3.13"))):
        if subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            assert (
                subprocess.check_output(
                    [python, "-c", DUMP], input=TRICKY, cwd=tmp_path, text=True
                ).strip()
                == expected
            )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("x = 1", "x = 1.0"),
        ("x = 0", "x = None"),
        ("f'{a}'", "f'{a!r}'"),
        ("x = 'a'", "x = 'b'"),
        ("from . import a", "from .. import a"),
        ("{**a}", "{a: a}"),
    ],
)
def test_different_code_hashes_differently(first, second):
    assert canonical(ast.parse(first)) != canonical(ast.parse(second))


def test_absolute_imports_and_packages_are_followed(tmp_path):
    (tmp_path / "stages/mine").mkdir(parents=True)
    (tmp_path / "stages/a.py").write_text("import helper, numpy\ndef f():\n from .mine import x")
    (tmp_path / "stages/mine/__init__.py").write_text("from stages.b import x")
    for name in ("helper.py", "stages/b.py", "stages/unused.py"):
        (tmp_path / name).touch()
    reached = ["helper.py", "stages/a.py", "stages/b.py", "stages/mine/__init__.py"]
    assert list(Code(tmp_path).reached("stages/a.py")) == reached


def test_every_stage_waits_for_check_and_depends_on_its_own_code(pipeline):
    for name, stage in pipeline.stages.items():
        module, deps = (
            stage.cmd.split()[2].removeprefix("stages."),
            [d.def_path for d in stage.deps],
        )
        assert "check" in pipeline.with_ancestors(name)
        assert not [dep for dep in deps if dep.endswith(".py")]
        if module not in ("check", "record"):  # which only copies
            assert [dep for dep in deps if dep.endswith((f"/{module}.code", f"/{module}.json"))], (
                name
            )


def test_no_costly_stage_has_a_file_in_git_and_dvc_deletes_none(pipeline):
    for name, stage in pipeline.stages.items():
        in_git = [out for out in stage.outs if not out.use_cache]
        assert all(out.persist for out in in_git)
        assert not (
            in_git and name.startswith(("freeze", "pretrain_", "train", "reseed", "predict"))
        )


def test_a_sweep_leaves_out_what_changes_no_plan(copy):
    on_cpu = {"set": ["profiles.cpu.dynaord.training.epochs=9"]}
    kept = {name: copy.params()["sweep"]["settings"][name] for name in ("dynaord", "huber")}
    copy.set(**{"profile": "demo", "sweep.settings": kept | {"longer": on_cpu}})
    copy.set(**{"sweep.common": ["profiles.cpu.dynaord.training.epochs=1"]})
    schedule = Plans(current_plans(copy.root)).schedule
    places = [run.sweep for run in schedule.runs if run.sweep]
    assert [(place.setting, place.seed, place.common) for place in places] == [
        ("dynaord", 42, []),
        ("huber", 42, []),
        ("dynaord", 43, []),
        ("dynaord", 44, []),
    ]
    assert len(schedule.left_out) == 2
    assert "longer-seed42 changes no plan of dynaord" in schedule.left_out


@pytest.mark.parametrize(
    ("modules", "absent"),
    [
        ("stages.cli", "numpy"),
        ("stages.commands.score, stages.commands.compare", "torch pandas great_expectations dvc"),
        ("stages.plan, stages.reseed", "numpy dvc"),
        ("ambistory; ambistory.load, ambistory.Workspace", "torch transformers"),
    ],
)
def test_heavy_imports_stay_out(modules, absent):
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not set(absent.split()) & set(loaded)


def test_the_package_list_is_complete():
    listed = (ROOT / "pyproject.toml").read_text()
    for package in (ROOT / "stages").glob("*/__init__.py"):
        assert f'"ambistory.{package.parent.name}",' in listed


def test_the_constraints_pin_each_dependency_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pins.items()}
    extras = [line for extra in project["optional-dependencies"].values() for line in extra]
    for wanted in map(Requirement, [*project["dependencies"], *extras]):
        assert "==" not in str(wanted.specifier)
        assert (
            wanted.name == "ambistory" or pins[canonicalize_name(wanted.name)] in wanted.specifier
        )
