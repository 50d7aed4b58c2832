import os
import shutil
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from stages.cli import dispatch
from tests.support import ROOT, missing
from tests.workspaces import Workspace, new_workspace, quick_workspace

# Equal results are promised at one thread count, and tiny models are no slower on one.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ.pop("AMBISTORY_DATA", None)
os.environ["AMBISTORY_NLTK_INDEX"] = os.devnull  # no test may reach the real index
os.environ.pop("PREFECT_API_URL", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # hundreds of stages would each compile their code

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    """Mark what needs a slow fixture, and put the longest files first, so workers end together."""
    for item in items:
        if {"blank", "quick_blank", "browser"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    slow = ("verify", "flows", "commands", "runs", "workspace", "tests")
    items.sort(key=lambda item: (*slow, item.path.parent.name).index(item.path.parent.name))


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the real corpus (ambistory/) and participants' files (predictions/)."""
    folder = os.environ.get("AMBISTORY_TEST_DATA")
    if not folder:
        missing("the real corpus: set AMBISTORY_TEST_DATA")
    return (ROOT / folder).resolve()


@pytest.fixture(scope="session")
def wordnet():
    from stages.core.errors import UserError
    from stages.inputs.wordnet import open_wordnet

    try:
        open_wordnet()
    except UserError:
        missing("WordNet: install wordnet-base, or download it with nltk")


def built_once(factory, name, build):
    """A folder that pytest's workers share, since building one takes up to a minute."""
    base = factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / name
    with FileLock(f"{folder}.lock"):
        if not (done := folder.with_suffix(".done")).exists():
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            done.touch()
    return folder


def reproduced(factory, name, start):
    def build(folder):
        workspace = start.copy(folder)
        workspace.run("dvc", "repro")
        workspace.commit()

    return Workspace(built_once(factory, name, build))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A two-layer DeBERTa-v3 saved as the originals may be: SentencePiece and fp16 `.bin`."""
    from tests.checkpoints import write_tiny_deberta

    return str(built_once(tmp_path_factory, "tiny", write_tiny_deberta))


@pytest.fixture(scope="session")
def tiny_of(tmp_path_factory, tiny):
    """A three-layer checkpoint of any kind in tests/checkpoints.py, with the same vocabulary."""
    from tests.checkpoints import write_tiny

    return lambda kind: str(built_once(tmp_path_factory, kind, lambda f: write_tiny(f, kind, tiny)))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["AMBISTORY_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


# Copy any of these five before changing it.
@pytest.fixture(scope="session")
def blank(tmp_path_factory, tiny):
    """A workspace with a tiny DynaOrd, in which nothing has run."""
    return Workspace(built_once(tmp_path_factory, "blank", lambda root: new_workspace(root, tiny)))


@pytest.fixture(scope="session")
def finished(tmp_path_factory, blank):
    """The same after `dvc repro`, committed."""
    return reproduced(tmp_path_factory, "finished", blank)


@pytest.fixture(scope="session")
def quick_blank(tmp_path_factory):
    return Workspace(built_once(tmp_path_factory, "quick_blank", quick_workspace))


@pytest.fixture(scope="session")
def quick_finished(tmp_path_factory, quick_blank):
    return reproduced(tmp_path_factory, "quick_finished", quick_blank)


@pytest.fixture(scope="session")
def every_kind(tmp_path_factory, quick_finished):
    """With further seeds, a long run and the sweep's runs, one of which is loud."""

    def build(folder):
        workspace = quick_finished.copy(folder)
        workspace.set(long={"slow": {"extends": "noisy"}}, **{"systems.noisy.seeds": [42, 43]})
        workspace.commit()
        for command in ("long", "sweep", "update"):
            workspace.run("ambistory", command)
        workspace.commit()

    return Workspace(built_once(tmp_path_factory, "every_kind", build))


@pytest.fixture
def workspace(finished, tmp_path):
    return finished.copy(tmp_path / "workspace")


@pytest.fixture
def quick(quick_finished, tmp_path):
    return quick_finished.copy(tmp_path / "quick")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        missing("Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def cli(capsys):
    """Runs an `ambistory` command that needs no workspace, and returns what it printed."""

    def call(*arguments):
        dispatch(*map(str, arguments))
        return capsys.readouterr()

    return call
