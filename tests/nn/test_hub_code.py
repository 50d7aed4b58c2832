"""No family runs code from the hub."""

import json
import os
import shutil

import pytest

from stages.core.errors import UserError
from tests.support import make_system

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
FAMILIES = ["dynaord", "rival", "flan", "naive", "cce_minilm", "dxa_bert", "ser_bert", "judge"]


def network_of(name, checkpoint):
    system = make_system(name, str(checkpoint))
    return system.backend.network if name == "judge" else system.network


def altered(checkpoint, folder, **changes):
    config = shutil.copytree(checkpoint, folder) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    return folder


@pytest.mark.parametrize("name", FAMILIES)
def test_no_kernel_is_sought_even_where_the_user_allows_them(name, tiny, tiny_of, monkeypatch):
    """transformers seeks them on any device, though only CUDA's are ever downloaded."""
    sought = []
    monkeypatch.setenv("USE_HUB_KERNELS", "YES")
    monkeypatch.setattr("transformers.modeling_utils.kernelize", lambda *_, **__: sought.append(1))
    network_of(name, tiny_of("flan") if name in ("flan", "judge") else tiny).train().eval()
    assert not sought
    assert os.environ["USE_HUB_KERNELS"] == "YES"


@pytest.mark.parametrize("name", ["dynaord", "cce_minilm", "judge"])
def test_a_checkpoint_that_names_a_kernel_is_refused(name, tiny, scratch):
    folder = altered(tiny, scratch / "altered", attn_implementation="someone/flash-attention")
    with pytest.raises(UserError, match="may be code from the hub"):
        network_of(name, folder)


@pytest.mark.parametrize("name", ["dynaord", "cce_minilm", "judge"])
def test_a_checkpoints_own_code_is_never_run(name, tiny, scratch):
    folder = altered(
        tiny, scratch / "altered", model_type="own", auto_map={"AutoConfig": "own.Own"}
    )
    (folder / "own.py").write_text("raise SystemExit('it ran')")
    with pytest.raises(UserError, match="custom code"):
        network_of(name, folder)
