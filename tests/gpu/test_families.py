"""Each family in its `paper` settings, on a small checkpoint: from training to another machine."""

from dataclasses import replace
from functools import partial

import pytest
import torch

from stages.nn.fast import fused
from stages.nn.loop import Task
from stages.systems.store import load_system
from stages.workspace import paths
from tests.gpu.paper import ONE_OF_EACH_FAMILY, SYSTEMS, paper_system, train
from tests.networks import killed_in_epoch, stir
from tests.support import sample, save

TRAIN, DEV = sample("train", 48), sample("dev", 12)


def weights_of(system):
    return torch.cat([p.detach().cpu().flatten() for p in system.trained.values()])


@pytest.mark.parametrize("name", ONE_OF_EACH_FAMILY)
def test_it_trains_and_rates_alike_once_loaded_here_or_on_a_cpu(name, checkpoint, monkeypatch):
    system = paper_system(name, checkpoint(SYSTEMS[name]))
    before = {key: p.detach().clone() for key, p in getattr(system, "trained", {}).items()}
    record = train(system, TRAIN, DEV)
    if name not in ("naive", "judge"):
        moved = [key for key, p in system.trained.items() if (p != before[key]).any()]
        assert any(key.startswith("encoder.") for key in moved)
    ratings = system.predict(DEV.stories)
    assert all(1 <= rating <= 5 for rating in ratings)
    assert len(set(ratings)) > 1

    manifest = save(system, paths.model(name), record)
    assert manifest.probes or not system.probed
    load = partial(load_system, paths.model(name), system.artifacts)
    assert load().predict(DEV.stories) == pytest.approx(ratings, abs=0.02)

    monkeypatch.setattr("stages.nn.fast.layers.fuses", fused.fuses)
    on_cpu = load(device="cpu", precision="fp32").predict(DEV.stories)
    # Rounding can tip a row of `naive` or SER over a threshold.
    gaps = sorted(abs(a - b) for a, b in zip(on_cpu, ratings, strict=True))
    assert gaps[-3] < 0.1


@pytest.mark.parametrize("name", ["dynaord", "cce_mpnet"])
def test_a_resumed_run_goes_on_as_an_unbroken_one(name, checkpoint, capsys):
    """Not bit for bit, since a GPU adds some gradients in no fixed order."""

    def weights_at(epoch, run):
        system = paper_system(name, checkpoint(SYSTEMS[name]), **{"training.epochs": 3})
        system.artifacts = replace(system.artifacts, resume=paths.RESUME / run)
        return weights_of(killed_in_epoch(system, epoch, TRAIN, DEV))

    unbroken, at_the_break = weights_at(2, "unbroken"), weights_at(1, "broken")
    resumed = weights_at(2, "broken")
    assert capsys.readouterr().err.count("resuming after epoch 1") == 1
    assert (resumed - unbroken).norm() < 0.2 * (unbroken - at_the_break).norm()


@pytest.mark.parametrize("name", ["rival", "flan"])
def test_checkpointing_gives_the_same_gradients_under_dropout(name, checkpoint):
    gradients = []
    for enabled in (False, True):
        settings = {"training.gradient_checkpointing": enabled}
        system = paper_system(name, checkpoint(SYSTEMS[name]), **settings)
        stir(system.network).train()
        system.trainer(Task(system.network, system.optimizer(), None), system.config.training)
        assert system.encoder.layers.checkpointing == enabled
        features = system.features([system.encode(story) for story in DEV.stories])
        (features * torch.randn_like(features)).sum().backward()
        found = [p.grad.cpu().flatten() for p in system.trained.values() if p.grad is not None]
        gradients.append(torch.cat(found))
    plain, checkpointed = gradients
    assert (checkpointed - plain).norm() < 0.03 * plain.norm()
