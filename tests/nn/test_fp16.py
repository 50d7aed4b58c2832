import pytest
import torch

from stages.core.errors import UserError
from stages.nn.loop import Progress, Tally, Trainer
from stages.nn.runtime import Runtime, best_precision, choose_runtime
from tests.support import make_system, sample

pytestmark = pytest.mark.usefixtures("scratch")
START = Progress(0, 1, 0, 1)
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(params=[pytest.param("cuda", marks=gpu), "cpu"])
def half(request, tiny, monkeypatch):
    """DynaOrd in FP16. Users are refused that on a CPU, but torch can emulate it there."""
    if request.param == "cpu":
        emulated = Runtime(torch.device("cpu"), "fp16")
        monkeypatch.setattr("stages.systems.neural.choose_runtime", lambda *_: emulated)
    system = make_system("dynaord", tiny, "paper", "auto", request.param)
    trainer = Trainer(system.task(), system.config.training, system.runtime)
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
    assert torch.float16 in {p.dtype for p in system.network.parameters()}


@gpu
def test_the_paper_profile_fits_in_8_gb(tmp_path):
    from stages.bench import workload

    workload.write_checkpoint(tmp_path, "large")
    system = make_system(
        "dynaord", str(tmp_path), "paper", "auto", "cuda", **{"encoder.layers": 24}
    )
    torch.cuda.reset_peak_memory_stats()
    system.fit(workload.rows(), workload.rows())
    assert torch.cuda.max_memory_reserved() < 7 * 2**30


def test_auto_gives_t5_bf16_on_a_gpu_and_fp16_is_refused_for_it(tiny_of, monkeypatch):
    assert [best_precision("cuda", kind) for kind in ("t5", "bert")] == ["bf16", "fp16"]
    emulated = Runtime(torch.device("cpu"), "fp16")
    monkeypatch.setattr("stages.systems.neural.choose_runtime", lambda *_: emulated)
    with pytest.raises(UserError, match="T5 overflows"):
        make_system("flan", tiny_of("flan"))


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
