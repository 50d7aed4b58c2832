"""Each family's losses over a few fp32 steps, against those on record.

A failure means that training computes something else. If that is meant, put the losses that the
failure shows into GOLDEN, and expect `ambistory verify` to find the same difference.

Dropout is off, since torch draws its masks differently where it is built without MKL.
"""

import numpy as np
import pytest
import torch

from stages.core.files import write_json
from stages.nn.loop import Tally
from stages.workspace import paths
from tests.checkpoints import random_model, write_tiny
from tests.support import RELEASED, make_system, sample, save

pytestmark = pytest.mark.usefixtures("scratch")
DEBERTA = str(RELEASED / "tiny")
TRAIN, DEV = sample("train", 24), sample("dev", 6)
TOLERANCE = 2e-5  # relative

# Two epochs of three steps. The rates are high, so that a change to any step shows in the next.
ROWS = {"epochs": 2, "batch_size": 8, "learning_rate": 5e-3}
CONTESTS = ROWS | {"batch_size": 4}
LORA = {"head_dropout": 0.0}
ZYC = {
    "training": ROWS | {"learning_rate": 1e-3},
    "encoder_learning_rate": 1e-3,
    "zyc.classifier_dropout": 0.0,
    "zyc.attention_dropout": 0.0,
}
DXA = ZYC | {"thaw_every": 1, "pretraining": ROWS}


def dotted(training):
    """So that the system's own warm-up, scheduler and clipping stay."""
    return {f"training.{key}": value for key, value in training.items()}


SETTINGS = {
    "dynaord": LORA | dotted(ROWS) | {"lora.dropout": 0.0},
    "rival": LORA | dotted(CONTESTS),
    "flan": LORA | dotted(CONTESTS),
    "cce_minilm": ZYC,
    "dxa_bert": DXA,
    "ser_bert": ZYC | {"thaw_every": 1},
}
# For each epoch, the loss of its three steps and then that on dev.
GOLDEN = {
    "dynaord": [
        0.959089, 0.936238, 0.948219, 0.808316,
        1.135903, 1.235562, 1.405915, 0.980080,
    ],
    "rival": [
        1.037617, 1.492194, 1.144544, 0.927974,
        1.307652, 0.962869, 1.323361, 0.925686,
    ],
    "flan": [
        1.040869, 1.606544, 1.252973, 0.888275,
        1.416428, 0.982987, 1.332388, 0.908940,
    ],
    "cce_minilm": [
        1.807432, 2.236791, 1.281355, 0.952333,
        0.931638, 0.995547, 1.029126, 0.916063,
    ],
    "dxa_bert, pretraining": [
        6.631231,  # on dev, before any step
        6.589618, 6.476326, 6.609829, 6.696743,
        6.475688, 6.244619, 6.351963, 6.777142,
    ],
    "dxa_bert": [
        1.089310, 0.574528, 1.347213, 0.761427,
        0.574736, 1.222770, 1.091127, 0.780871,
    ],
    "ser_bert": [
        1.187282, 1.241705, 0.973799, 0.875094,
        0.947354, 0.978894, 0.950180, 0.832344,
    ],
}  # fmt: skip


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    """A tiny Flan-T5 whose weights do not depend on how transformers initialises one."""
    folder = write_tiny(tmp_path_factory.mktemp("t5"), "flan", DEBERTA)
    model = random_model("flan")
    generator = np.random.RandomState(0)  # whose numbers numpy promises never to change
    for _, weight in sorted(model.named_parameters()):
        if weight.ndim == 2:
            weight.data = torch.tensor(generator.normal(0, 0.1, weight.shape), dtype=torch.float32)
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def losses(monkeypatch):
    """Fills with the loss of each batch. A run's own curves are rounded too far for this."""
    seen, add = [], Tally.add

    def watched(tally, outcome, size):
        seen.append(outcome.loss.item())
        add(tally, outcome, size)

    monkeypatch.setattr(Tally, "add", watched)
    return seen


def assert_golden(losses, name):
    shown = ", ".join(f"{loss:.6f}" for loss in losses)
    assert losses == pytest.approx(GOLDEN[name], rel=TOLERANCE), f"{name} now has {shown}"


@pytest.mark.parametrize("name", ["dynaord", "rival", "cce_minilm"])
def test_losses_on_deberta(name, losses):
    make_system(name, DEBERTA, **SETTINGS[name]).fit(TRAIN, DEV)
    assert_golden(losses, name)


def test_losses_of_flan(t5, losses):
    make_system("flan", t5, **SETTINGS["flan"]).fit(TRAIN, DEV)
    assert_golden(losses, "flan")


def test_losses_of_ser(losses):
    homonyms = {story.homonym for story in TRAIN.stories + DEV.stories}
    write_json(paths.SYNONYMS, {homonym: ["place", "thing"] for homonym in homonyms})  # no WordNet
    make_system("ser_bert", DEBERTA, **SETTINGS["ser_bert"]).fit(TRAIN, DEV)
    assert_golden(losses, "ser_bert")


def test_losses_of_both_phases_of_dxa(losses):
    train, dev = ([(s.judged_meaning, s.context) for s in rows.stories] for rows in (TRAIN, DEV))
    first = make_system("dxa_bert", DEBERTA, **SETTINGS["dxa_bert"])
    record = first.pretrain(train, dev)
    assert_golden(losses, "dxa_bert, pretraining")
    save(first, paths.pretrained("dxa_bert"), record)
    losses.clear()
    make_system("dxa_bert", DEBERTA, **SETTINGS["dxa_bert"]).fit(TRAIN, DEV)
    assert_golden(losses, "dxa_bert")
