import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from stages.cli import dispatch
from tests.support import ROOT, missing
from tests.workspaces import new_workspace

# Equal results are promised at one thread count, and tiny models are no slower on one.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ.pop("AMBISTORY_DATA", None)
os.environ.pop("PREFECT_API_URL", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A two-layer DeBERTa-v3 saved as the originals may be: SentencePiece and fp16 `.bin`."""
    from tests.checkpoints import write_tiny_deberta

    return str(write_tiny_deberta(tmp_path_factory.mktemp("tiny")))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def blank(tmp_path_factory, tiny):
    """A workspace in which nothing has run. Copy it before changing it."""
    return new_workspace(tmp_path_factory.mktemp("blank") / "workspace", tiny)


@pytest.fixture(scope="session")
def finished(tmp_path_factory, blank):
    """A workspace after `dvc repro`, committed. Copy it before changing it."""
    workspace = blank.copy(tmp_path_factory.mktemp("finished") / "workspace")
    workspace.run("dvc", "repro")
    workspace.commit()
    return workspace


@pytest.fixture
def workspace(finished, tmp_path):
    return finished.copy(tmp_path / "workspace")


@pytest.fixture
def cli(capsys):
    """Runs an `ambistory` command that needs no workspace, and returns what it printed."""

    def call(*arguments):
        dispatch(*map(str, arguments))
        return capsys.readouterr()

    return call
