import pytest
import torch

from stages.core.errors import UserError
from stages.core.files import write_json
from stages.core.stories import Label
from stages.nn.fast import layers
from stages.nn.loop import Outcome, Progress, Tally, Task, Trainer, TrainingConfig, mean_losses
from stages.nn.runtime import choose_runtime
from stages.workspace import paths
from tests.networks import killed_in_epoch
from tests.support import make_system, sample

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
TRAIN, DEV = sample("train", 24), sample("dev", 12)
CPU = choose_runtime("cpu", "fp32")


@pytest.mark.parametrize("name", ["dynaord", "ser_bert"])
def test_a_resumed_run_equals_an_uninterrupted_one(name, tiny, capsys, request):
    if name == "ser_bert":
        request.getfixturevalue("wordnet")
    settings = {"encoder_dropout": 0.1, "training.epochs": 4}
    whole = make_system(name, tiny, **settings)
    record = whole.fit(TRAIN, DEV)
    killed_in_epoch(make_system(name, tiny, **settings), 2, TRAIN, DEV)
    resumed = make_system(name, tiny, **settings)
    assert resumed.fit(TRAIN, DEV) == record
    assert "resuming after epoch 2" in capsys.readouterr().err
    torch.testing.assert_close(resumed.trained, whole.trained, atol=0, rtol=0)
    assert not list(paths.RESUME.iterdir())


def test_a_changed_run_does_not_resume(tiny, capsys):
    killed_in_epoch(make_system("dynaord", tiny), 1, TRAIN, DEV)
    make_system("dynaord", tiny, **{"loss.alpha_T": 0.6}).fit(TRAIN, DEV)
    make_system("dynaord", tiny).fit(sample("train", 23), DEV)
    assert "resuming" not in capsys.readouterr().err


def scripted(dev_predictions, **settings):
    """Fit one weight that grows every step, with dev's predictions given for each epoch."""
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(network.weight)
    labels = [Label(1, 0), Label(3, 0), Label(5, 0)]

    def objective(batch, progress):
        return Outcome(-network.weight.sum(), dev_predictions[progress.epoch], labels)

    task = Task(network, torch.optim.SGD(network.parameters(), 1), objective)
    config = TrainingConfig(epochs=len(dev_predictions), batch_size=1, learning_rate=1, **settings)
    return Trainer(task, config, CPU).fit("x", 0, [0], [0], None), network.weight.item()


def test_early_stopping_restores_the_best_epoch_and_a_tie_keeps_the_later():
    good, reversed_, flat = [1, 3, 5], [5, 3, 1], [3, 3, 3]
    record, weight = scripted([flat, good, good, reversed_, flat, good], patience=2)
    assert (record["chosen_epoch"], len(record["curves"]), weight) == (3, 5, 3)


def test_the_loss_is_recorded_by_step(tiny):
    system = make_system("dynaord", tiny, **{"training.epochs": 2})
    first, second = system.fit(TRAIN, DEV)["curves"]
    assert (first["step"], second["step"], len(second["losses"])) == (3, 6, 3)
    assert sum(second["losses"]) / 3 == pytest.approx(second["train_loss"], abs=1e-4)
    assert mean_losses([(0, 0), (4, 2), (6, 4), (7, 5), (8, 6)], 2) == [1.5, 1]


def test_accumulation_equals_one_large_batch(tiny):
    gradients = []
    for size in (7, 2):
        quiet = {"head_dropout": 0.0, "lora.dropout": 0.0, "training.batch_size": size}
        quiet["training.clip_norm"] = 0.1
        system = make_system("dynaord", tiny, **quiet)
        task = system.task()
        task.optimizer.zero_grad = lambda: None
        trainer = Trainer(task, system.config.training, CPU)
        trainer.step(system.examples(TRAIN)[:7], Progress(0, 1, 0, 1), Tally())
        gradients.append([p.grad for p in system.trained.values()])
    torch.testing.assert_close(*gradients, atol=1e-6, rtol=1e-4)
    assert torch.nn.utils.get_total_norm(gradients[0]) == pytest.approx(0.1, abs=1e-4)  # clipped


def test_a_non_finite_loss_stops_training(tiny):
    system = make_system("dynaord", tiny, **{"training.learning_rate": 1e30})
    with pytest.raises(UserError, match="the loss became"):
        system.fit(TRAIN, DEV)


@pytest.mark.parametrize("name", ["rival", "flan", "cce_minilm", "ser_bert"])
def test_the_checkpointing_setting_reaches_the_layers_and_changes_no_weight(
    name, tiny, tiny_of, monkeypatch
):
    write_json(paths.SYNONYMS, {story.homonym: ["place"] for story in DEV.stories})
    calls, real = [], layers.checkpoint
    monkeypatch.setattr(layers, "checkpoint", lambda *a, **k: calls.append(1) or real(*a, **k))
    weights = []
    for enabled in (False, True):
        settings = {"training.epochs": 2, "training.gradient_checkpointing": enabled}
        checkpoint = tiny_of("flan") if name == "flan" else tiny
        system = make_system(name, checkpoint, "paper", **settings)
        system.fit(DEV, DEV)
        assert bool(calls) == enabled
        weights.append(system.trained)
    torch.testing.assert_close(*weights, atol=0, rtol=0)
