from dataclasses import replace

import pytest
import torch
from transformers import AutoModel

from stages.bench.workload import architecture
from stages.core.errors import UserError
from stages.core.stories import Story
from stages.nn.encoder import Encoder
from stages.nn.lora import add_adapters
from stages.systems.dynaord import template
from tests.support import config_of, departures_of, make_system, sample, shipped_params

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
TRAIN, DEV = sample("train", 32), sample("dev")
GOAL = Story("goal", "an aim", "Set a goal!", "A goal.", "The goalkeeper had a Goal.", "")


def paper_config():
    return config_of(shipped_params(profile="paper"), "dynaord")


def test_template():
    assert template(GOAL) == (
        "Ambiguous word: goal. Candidate sense: an aim. Dictionary example: Set a goal!"
        " Story context: A goal. Target sentence: The goalkeeper had a **Goal**."
    )
    assert template(replace(GOAL, ending="He won")).endswith("**Goal**. Ending: He won.")


def test_a_long_story_loses_its_precontext_first_and_never_its_sense(tiny, capsys):
    system = make_system("dynaord", tiny)
    story = replace(GOAL, precontext="far " * 900 + "near.", ending="She ran home.")
    kept = {}
    for limit, text in [(200, "near."), (0, "She")]:
        short = replace(story, precontext="", ending=text)
        system.config.encoder.max_length = limit or len(system.tokens(short))
        kept[limit] = system.encoder.tokenizer.decode(system.tokens(story).ids)
    assert all(part in kept[200] for part in ("an aim", "far near.", "She ran home."))
    assert all(part in kept[0] for part in ("an aim", "Ending: She."))
    assert "near" not in kept[0]
    assert "shortened the story of 'goal'" in capsys.readouterr().err
    system.config.encoder.max_length = 16
    with pytest.raises(UserError, match="alone exceed 16 tokens"):
        system.tokens(story)


def test_the_paper_profile_holds_table_1():
    assert departures_of("dynaord", "paper") == {}


@pytest.mark.parametrize(("more", "count"), [([], 6_291_456), (["feed_forward"], 14_155_776)])
def test_lora_parameters_on_the_large_model(more, count):
    config = paper_config()
    config.lora.targets += more
    with torch.device("meta"):
        model = AutoModel.from_config(architecture("large"))
    add_adapters(model, config.lora, config.encoder.frozen_layers)
    assert sum(p.numel() for p in model.parameters() if p.requires_grad) == count


def test_the_paper_profile_runs_two_steps(tiny):
    system = make_system("dynaord", tiny, "paper", **{"training.epochs": 1})
    assert {p.dtype for p in system.trained.values()} == {torch.float32}
    (point,) = system.fit(TRAIN, DEV)["curves"]
    assert {"train_loss", "train_spearman", "dev_accuracy", "alpha", "beta"} <= point.keys()
    # A's gradient is zero until B has moved, so this takes two steps.
    fresh = make_system("dynaord", tiny, "paper").trained
    moved = [n for n, p in system.trained.items() if not torch.equal(p, fresh[n])]
    assert sum("lora_" in name for name in moved) == 16


def test_training_from_cached_states_equals_training_through_the_frozen_layers(tiny, monkeypatch):
    through = make_system("dynaord", tiny, encoder_dropout=0.1)
    through.fit(TRAIN, DEV)
    expected = through.predict(DEV.stories)
    through.freeze("train", TRAIN.stories)
    through.freeze("dev", DEV.stories)
    monkeypatch.delattr(Encoder, "lower_states")
    cached = make_system("dynaord", tiny, encoder_dropout=0.1)
    cached.fit(TRAIN, DEV)
    assert cached.predict(DEV.stories) == pytest.approx(expected, abs=1e-4)


def test_states_of_another_encoder_are_not_used(tiny):
    system = make_system("dynaord", tiny)
    system.freeze("dev", DEV.stories)
    row = system.tokens(DEV.stories[0])
    assert make_system("dynaord", tiny).encoder.cache.get(row) is not None
    assert make_system("dynaord", tiny, precision="bf16").encoder.cache.get(row) is None


def test_bf16_predictions_stay_close_to_fp32(scratch):
    short = {"encoder.layers": 4, "encoder.frozen_layers": 2, "training.epochs": 1}
    full = make_system("dynaord", **short)
    full.fit(TRAIN, sample("dev", 6))
    full.save(scratch)
    half = make_system("dynaord", precision="bf16", **short)
    half.load(scratch)
    expected, found = full.predict(DEV.stories[:12]), half.predict(DEV.stories[:12])
    assert found != expected
    assert found == pytest.approx(expected, abs=0.02)


def test_a_missing_checkpoint_is_an_error(tmp_path):
    with pytest.raises(UserError, match="cannot load the checkpoint"):
        make_system("dynaord", str(tmp_path))


def test_states_of_a_folders_old_weights_are_not_used(tiny):
    system = make_system("dynaord", tiny)
    system.receive(replace(system.artifacts, checkpoint="the old contents"))
    system.freeze("dev", DEV.stories)
    for contents, used in (("the old contents", True), ("the new contents", False)):
        system.receive(replace(system.artifacts, checkpoint=contents))
        assert (system.encoder.cache.get(system.tokens(DEV.stories[0])) is not None) == used
