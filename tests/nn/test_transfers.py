"""What crosses from the host to a device. torch's `meta` device stands in for a GPU.

It holds no values, so code that waits to read one fails here too.
"""

from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from stages.core.files import write_json
from stages.workspace import paths
from tests.support import make_system, sample

pytestmark = pytest.mark.usefixtures("scratch")
STORIES = sample("train", 12).stories


class Transfers(TorchDispatchMode):
    """Lists each tensor on the host that an operation on the device reads."""

    def __init__(self):
        super().__init__()
        self.tensors = []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and result.is_meta:
            inputs = [x for arg in args for x in (arg if isinstance(arg, list) else [arg])]
            self.tensors += [x for x in inputs if torch.is_tensor(x) and x.is_cpu and x.ndim]
        return result


@pytest.fixture(autouse=True)
def on_meta(monkeypatch):
    monkeypatch.setattr("stages.nn.runtime.choose_device", lambda _: torch.device("meta"))
    monkeypatch.setattr("stages.nn.fast.layers.fuses", lambda _: True)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # meta has none


@pytest.mark.parametrize(
    ("name", "copies"),
    [("dynaord", 1), ("rival", 3), ("flan", 3), ("dxa_bert", 1), ("ser_bert", 2)],
)
def test_a_batch_makes_a_few_copies_however_many_its_rows(name, copies, tiny, tiny_of):
    write_json(paths.SYNONYMS, {story.homonym: ["place"] for story in STORIES})
    system = make_system(name, tiny_of("flan") if name == "flan" else tiny, "paper", "bf16")
    system.network.train()
    if name == "dynaord":
        forward, rows = system.logits, list(map(system.tokens, STORIES))
    elif name in ("rival", "flan"):
        forward, rows = system.features, list(map(system.encode, STORIES))
    else:
        forward, rows = system.features, system.encode(STORIES)
    forward(rows)  # which moves what later batches keep
    with Transfers() as transfers:
        forward(rows).sum().backward()
    assert len(transfers.tensors) == copies


@pytest.mark.parametrize("name", ["dynaord", "rival", "flan", "naive", "judge"])
def test_frozen_matrices_are_cast_before_they_move(name, tiny_of):
    is_t5 = name in ("flan", "judge")
    with Transfers() as transfers:
        system = make_system(name, tiny_of("flan" if is_t5 else "bert"), "paper", "bf16")
        if name == "judge":
            assert system.backend.network.device.type == "meta"
    feed_forward = [tensor for tensor in transfers.tensors if tensor.shape == (64, 32)]
    assert {tensor.dtype for tensor in feed_forward} == {torch.bfloat16}
