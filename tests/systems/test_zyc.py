from dataclasses import replace
from pathlib import Path

import pytest
import torch

from stages.analyse import summarise
from stages.core.errors import UserError
from stages.core.stories import Label, Labelled, Story
from stages.inputs import wordnet as wordnet_module
from stages.nn.loop import Progress
from stages.systems.naive import rating_of
from stages.systems.ser import MISC, SYN
from stages.systems.store import load_system
from stages.systems.zyc import Similarity
from stages.workspace import paths
from tests.support import config_of, departures_of, make_system, sample, save, shipped_params

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
TRAIN, DEV = sample("train", 32), sample("dev", 12)


@pytest.mark.parametrize("name", ["cce_mpnet", "dxa_deberta", "ser_bert"])
def test_the_paper_profile_holds_the_papers_settings(name):
    assert departures_of(name, "paper") == {}
    assert "nli" not in config_of(shipped_params(profile="paper"), name).encoder.checkpoint


def test_naive_rounds_up_and_clips():
    assert [rating_of(cosine) for cosine in (-0.3, 0.2, 0.41, 1.0000001)] == [1, 1, 3, 5]


def test_pretraining_lowers_its_loss_and_reaches_the_second_phase(tiny):
    settings = {"pretraining": {"epochs": 4, "max_steps": None, "learning_rate": 3e-3}}
    first = make_system("dxa_bert", tiny, **settings)
    pairs = [[(s.judged_meaning, s.context) for s in sample(x).stories] for x in ("train", "dev")]
    record = first.pretrain(*pairs)
    assert record["curves"][-1]["dev_loss"] < record["dev_loss_before"] - 0.2
    save(first, paths.pretrained("dxa_bert"), record)
    second = make_system("dxa_bert", tiny, thaw_every=1000)
    assert not torch.equal(second.value.weight, first.value.weight)
    second.fit(TRAIN, DEV)
    for name, parameter in second.trained.items():
        assert torch.equal(parameter, first.trained[name]) != name.startswith("classifier")


@pytest.mark.parametrize("folder", [None, Path("never made")])
def test_the_second_phase_is_refused_without_the_first(tiny, folder):
    system = make_system("dxa_bert", tiny)
    system.receive(replace(system.artifacts, pretrained=folder))
    with pytest.raises(UserError, match="starts from its pretraining, but was given no weights"):
        system.fit(TRAIN, DEV)


def test_a_self_pair_is_masked_on_both_sides(tiny):
    system = make_system("dxa_bert", tiny)
    for second, masks in [("She ran home.", 2), ("He ran home.", 1)]:
        pair, _, answer = system.mask(system.pair("She ran home.", second))
        assert pair.ids.count(system.attending.tokenizer.mask_token_id) == masks
        assert answer in system.attending.split("She ran home.")[0]


def test_thawing_follows_the_stated_order(tiny):
    system = make_system("dxa_bert", tiny)
    thaw, joined = system.attending.thawing(3), {}
    for step in range(15):
        thaw(Progress(0, 1, step, 15))
        for name, parameter in system.trained.items():
            if parameter.requires_grad:
                joined.setdefault(name, step)
    parts = ["classifier.", "attention.", "encoder.encoder.layer.1.", "encoder.encoder.layer.0."]
    expected = {part: 3 * i for i, part in enumerate(parts)}
    assert joined == {
        name: next((step for part, step in expected.items() if name.startswith(part)), 12)
        for name in system.trained
    }


def test_both_tags_train_and_survive_a_reload(tiny, wordnet):
    # With no decay, only a gradient can move them.
    system = make_system("ser_bert", tiny, **{"zyc.weight_decay": 0.0})
    before = system.tags.weight.detach().clone()
    save(system, paths.model("ser_bert"), system.fit(TRAIN, DEV))
    assert ((system.tags.weight - before).abs().amax(1) > 1e-4).all()
    reloaded = load_system(paths.model("ser_bert"))
    assert torch.equal(reloaded.tags.weight, system.tags.weight)


def test_a_homonym_outside_the_cache_is_looked_up(tiny, wordnet):
    paths.SYNONYMS.parent.mkdir(parents=True)
    paths.SYNONYMS.write_text('{"jam": ["preserve"]}')
    system = make_system("ser_bert", tiny)
    for homonym, synonyms in [("jam", 1), ("bank", 4), ("zzyzxq", 0)]:
        (row,) = system.encode([replace(DEV.stories[0], homonym=homonym)])
        assert (row.ids.count(SYN), row.ids.count(MISC)) == (synonyms, 1)


def test_synonyms_come_one_per_synset_and_never_the_homonym(wordnet):
    assert wordnet_module.look_up("bat") == [
        "chiropteran",
        "at-bat",
        "squash racket",
        "cricket bat",
    ]
    assert wordnet_module.look_up("Bats")[:2] == ["chiropteran", "at-bat"]


def test_without_wordnet_or_an_index_the_error_names_both_ways(monkeypatch, tmp_path):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    monkeypatch.setattr("nltk.data.path", [])
    with pytest.raises(UserError, match=r"AMBISTORY_NLTK_INDEX.*NLTK_DATA.*corpora/wordnet"):
        wordnet_module.open_wordnet.__wrapped__()


def test_analysis_by_hand():
    story = Story("dog", "a pet", "", "", "The dog chased the cat", "")
    offsets = [(0, 0), (0, 3), (4, 7), (8, 14), (15, 18), (19, 22)]
    found = Similarity(torch.tensor([[9.0, 1, 2, 5, 3, 6]]), story.context, offsets)
    cells = summarise(Labelled([story], [Label(4, 0)]), [found])
    assert {c["group"] for c in cells} == {"positive"}
    assert {c["context"]: (c["n"], c["mean"], c["cv"]) for c in cells} == {
        "DT": (2, 2, 0.5),
        "NN": (2, 4, 0.5),
        "VB": (1, 5, 0),
    }
