"""Training in FP16. Users are refused that on a CPU, but torch can emulate it there."""

import pytest
import torch

from stages.nn.loop import Progress, Tally
from stages.nn.runtime import Runtime
from tests.gpu.paper import DEVICE, paper_system
from tests.support import sample

START = Progress(0, 1, 0, 1)


@pytest.fixture
def half(checkpoint, monkeypatch):
    """DynaOrd in FP16, its trainer and a batch."""
    if DEVICE.type != "cuda":
        emulated = Runtime(DEVICE, "fp16")
        monkeypatch.setattr("stages.systems.neural.choose_runtime", lambda *_: emulated)
    system = paper_system("dynaord", checkpoint("deberta-large"))
    trainer = system.trainer(system.task(), system.config.training)
    return system, trainer, system.examples(sample("train", 2))


def test_the_loss_is_scaled_for_the_backward_pass(half):
    system, trainer, batch = half
    trainer.scaler = torch.amp.GradScaler(system.runtime.device.type, init_scale=256)
    with system.runtime.autocast():
        loss = system.objective(batch, START).loss
    (plain,) = torch.autograd.grad(loss, system.head.coral.biases)
    seen = []
    system.head.coral.biases.register_hook(seen.append)
    before = trainer.weights()
    trainer.step(batch, START, Tally())
    torch.testing.assert_close(seen[0], plain * 256)
    assert not torch.equal(trainer.weights()["head.coral.biases"], before["head.coral.biases"])


def test_an_overflowing_step_is_skipped_and_the_scale_falls(half):
    _, trainer, batch = half
    assert trainer.scaler.is_enabled()
    trainer.scaler.load_state_dict(trainer.scaler.state_dict() | {"scale": 2.0**40})
    before = trainer.weights()
    trainer.step(batch, START, Tally())
    torch.testing.assert_close(trainer.weights(), before, atol=0, rtol=0)
    assert trainer.scaler.get_scale() == 2.0**39


def test_the_loss_and_the_trained_weights_stay_in_fp32(half):
    system, _, batch = half
    with system.runtime.autocast():
        assert system.logits([batch[0][0]]).dtype == torch.float32
        assert system.objective(batch, START).loss.dtype == torch.float32
    assert {p.dtype for p in system.trained.values()} == {torch.float32}
    assert system.runtime.precision == "fp16"
