"""Choosing a device and a precision, and what is said when a GPU is unusable or full."""

import json
import re
import shutil
from operator import attrgetter

import pytest
import torch

from stages.core.errors import UserError
from stages.core.params import leaves
from stages.nn import devices
from stages.nn.batching import map_batches
from stages.nn.checkpoints import load_config
from stages.nn.loop import Progress, Tally, Task
from stages.nn.runtime import Runtime, best_precision, choose_runtime
from stages.systems.store import load_system
from stages.workspace import paths
from tests.support import make_system, sample, save

pytestmark = pytest.mark.usefixtures("scratch")
CPU = torch.device("cpu")
START = Progress(0, 1, 0, 1)
without_a_gpu = pytest.mark.skipif(devices.choose_device("auto") != CPU, reason="a GPU works here")


@pytest.fixture
def unusable_gpu(monkeypatch):
    """As under an old driver: torch counts a GPU, and fails at its first use."""
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    devices._warn_once.cache_clear()


@without_a_gpu
def test_auto_passes_over_an_unusable_gpu_and_says_why_once(unusable_gpu, tiny, capsys):
    system = make_system("dynaord", tiny, device="auto", **{"training.epochs": 1})
    save(system, paths.model("dynaord"), system.fit(sample("train", 4), sample("dev", 4)))
    assert load_system(paths.model("dynaord")).runtime.device == CPU
    cause = devices.cuda_fault(torch.device("cuda"))
    assert capsys.readouterr().err.count(f"cannot use this machine's GPU: {cause}") == 1


@without_a_gpu
def test_an_unusable_gpu_is_refused_by_name_and_by_make_paper(unusable_gpu):
    with pytest.raises(UserError, match=r"device is cuda, but torch cannot use it: \w"):
        choose_runtime("cuda", "auto")
    with pytest.raises(UserError, match="no such GPU"):
        choose_runtime("cuda:1", "auto")
    with pytest.raises(UserError, match="this needs a GPU") as refusal:
        devices.require_gpu()
    assert str(refusal.value).endswith(devices.cuda_fault(torch.device("cuda")))


def test_auto_takes_a_macs_gpu_and_mps_is_refused_elsewhere(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert choose_runtime("auto", "auto") == Runtime(torch.device("mps"), "fp32")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(UserError, match="no such GPU"):
        choose_runtime("mps", "auto")


def test_fp16_is_refused_on_a_cpu():
    with pytest.raises(UserError, match="needs a GPU"):
        choose_runtime("cpu", "fp16")


def test_fp16_is_refused_for_t5(tiny_of, monkeypatch):
    monkeypatch.setattr("stages.systems.neural.choose_runtime", lambda *_: Runtime(CPU, "fp16"))
    with pytest.raises(UserError, match="T5 overflows"):
        make_system("flan", tiny_of("flan"))


@pytest.mark.parametrize(
    ("has_bf16", "expected"), [(True, ["fp16", "bf16", "bf16"]), (False, ["fp16", "fp16", "fp32"])]
)
def test_auto_on_cuda_gives_bf16_to_t5_and_to_what_was_saved_in_it(
    has_bf16, expected, tiny, scratch, monkeypatch
):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: has_bf16)
    monkeypatch.setattr("stages.nn.runtime.choose_device", torch.device)
    config = shutil.copytree(tiny, scratch / "bf16") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"dtype": "bfloat16"}))
    found = [choose_runtime("cuda", "auto", load_config(name)).precision for name in (tiny, "bf16")]
    assert [*found, best_precision("cuda", "t5")] == expected


@pytest.mark.parametrize(
    ("precision", "advice"), [("fp32", "learning rate$"), ("bf16", "set precision to fp32$")]
)
def test_a_non_finite_loss_advises_only_a_higher_precision(precision, advice, tiny):
    system = make_system("dynaord", tiny, precision=precision)
    system.head.coral.biases.data.fill_(torch.nan)
    with pytest.raises(UserError, match=f"the loss became nan.*{advice}"):
        system.fit(sample("train", 2), sample("dev", 2))


def too_large(*_):
    return torch.empty(2**60, dtype=torch.uint8)


FIRST_PHASE = {"contests": 1, "training": {"epochs": 1, "batch_size": 4, "learning_rate": 0.1}}


@pytest.mark.parametrize(
    ("name", "settings", "block"),
    [
        ("dynaord", {}, "training"),
        ("dxa_bert", {}, "pretraining"),
        ("rival", {"first_phase": FIRST_PHASE}, "first_phase.training"),
    ],
)
def test_running_out_of_memory_in_training_names_that_phases_settings(name, settings, block, tiny):
    system = make_system(name, tiny, **settings)
    task = Task(system.network, torch.optim.SGD(system.trained.values()), too_large)
    trainer = system.trainer(task, attrgetter(block)(system.config))
    with pytest.raises(UserError, match="training ran out of memory") as error:
        trainer.step([0], START, Tally())
    named = set(re.findall("`(.*?)`", str(error.value)))
    assert {f"{block}.gradient_checkpointing", f"{block}.batch_size"} <= named
    assert named <= set(leaves(system.config.model_dump()))


def test_running_out_of_memory_elsewhere_is_explained_and_other_errors_are_not(tiny, monkeypatch):
    with pytest.raises(UserError, match=r"prediction ran out of memory.*`encoder.checkpoint`"):
        map_batches(too_large, [0], int)
    with pytest.raises(RuntimeError, match="size"):
        map_batches(lambda _: torch.ones(2) + torch.ones(3), [0], int)
    monkeypatch.setattr(torch.nn.ModuleDict, "to", too_large)
    with pytest.raises(UserError, match="loading dynaord ran out of memory"):
        make_system("dynaord", tiny)
