import shutil

import pytest

from tests.support import ROOT


@pytest.fixture(autouse=True)
def own_prompts_and_replies(scratch, monkeypatch):
    shutil.copytree(ROOT / "prompts", scratch / "prompts")
    monkeypatch.setenv("AMBISTORY_CACHE", str(scratch / "cache"))
