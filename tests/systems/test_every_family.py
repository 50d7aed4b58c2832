import json
import random
import statistics
from dataclasses import replace

import pytest

from stages.core.errors import UserError
from stages.core.metrics import score
from stages.core.stories import Label, Labelled
from stages.systems.probes import agree
from stages.systems.store import load_system
from stages.workspace import paths
from tests.support import ROOT, make_system, sample, save

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("scratch")]
TRAINED = ["dynaord", "rival", "flan", "cce_minilm", "dxa_bert", "ser_bert"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TRAIN, DEV = sample("train", 32), sample("dev", 12)


@pytest.fixture
def make(tiny, tiny_of, request):
    def build(name, **settings):
        if name.startswith("ser"):
            request.getfixturevalue("wordnet")
        checkpoint = {"cce_minilm": None, "constant": None, "naive": MINILM}.get(name, tiny)
        system = make_system(name, tiny_of("flan") if name == "flan" else checkpoint, **settings)
        if name.startswith("dxa"):
            save(system, paths.pretrained(name), {})
        return system

    return build


@pytest.mark.parametrize("name", TRAINED)
def test_it_can_overfit_32_rows(name, make):
    settings = {"training.epochs": 60, "training.learning_rate": 5e-3, "training.patience": None}
    if name in ("dxa_bert", "ser_bert"):
        settings |= {"encoder_learning_rate": 2e-3, "zyc.attention_dropout": 0.0}
        settings |= {"training.learning_rate": 2e-3, "zyc.classifier_dropout": 0.0}
    if name == "dynaord":
        settings |= {"head_dropout": 0.0, "encoder.frozen_layers": 0, "lora.alpha": 32}
        settings |= {"lora.dropout": 0.0, "training.batch_size": 16, "training.epochs": 120}
    if name == "flan":
        settings["training.learning_rate"] = 2e-3  # any higher, and rounding decides how it ends
    if name == "cce_minilm":
        settings["training.epochs"] = 300
    system = make(name, **settings)
    system.fit(TRAIN, TRAIN)
    scores = score(system.predict(TRAIN.stories), TRAIN.labels)
    assert scores["spearman"] > 0.85
    assert scores["accuracy"] > 0.85


@pytest.mark.parametrize("name", ["constant", "naive", *TRAINED])
def test_a_reloaded_model_predicts_the_same_in_any_batch(name, make):
    system = make(name)
    save(system, paths.model(name), system.fit(TRAIN, DEV))
    expected = system.predict(DEV.stories)
    assert len(set(expected)) > 1 or name == "constant"
    reloaded = load_system(paths.model(name))
    assert reloaded.predict(DEV.stories) == expected
    # Alone, or in a contest with its one rival, a row has no padding.
    size = 2 if name in ("rival", "flan") else 1
    alone = [r for i in range(0, 12, size) for r in reloaded.predict(DEV.stories[i : i + size])]
    assert alone == pytest.approx(expected, abs=1e-4)
    assert {path.suffix for path in paths.model(name).iterdir()} <= {".json", ".safetensors"}
    assert len({path.stat().st_mode for path in paths.model(name).iterdir()}) == 1


@pytest.mark.parametrize("name", ["naive", *TRAINED])
def test_odd_stories_still_get_a_rating(name, make):
    story = DEV.stories[0]
    odd = [
        replace(story, homonym="zzyzxq"),  # no synset, and not in its sentence
        replace(story, precontext="", ending="", example_sentence=""),
        replace(story, precontext="Then [SEP] and [MASK] came. " * 400),
        replace(story, judged_meaning="\u200b"),
    ]
    assert all(1 <= rating <= 5 for rating in make(name).predict(odd))


@pytest.mark.parametrize("kind", ["modernbert", "t5"])
@pytest.mark.parametrize("name", ["dynaord", "rival", "dxa_bert", "ser_bert"])
def test_it_trains_on_other_architectures(name, kind, tiny_of, wordnet):
    settings = {"training.epochs": 6, "training.learning_rate": 2e-3}
    if name == "dynaord":  # or its loss would rise with its weights
        settings |= {"loss.alpha_T": 1.0, "loss.beta_T": 0.1, "head_dropout": 0.0}
    system = make_system(name, tiny_of(kind), **settings)
    if name == "dxa_bert":
        pairs = [(story.judged_meaning, story.context) for story in TRAIN.stories]
        save(system, paths.pretrained(name), system.pretrain(pairs, pairs))
    before = {name: p.detach().clone() for name, p in system.trained.items()}
    record = system.fit(TRAIN, DEV)
    assert record["curves"][-1]["train_loss"] < record["curves"][0]["train_loss"]
    moved = [n for n, p in system.trained.items() if not p.equal(before[n])]
    assert any(name.startswith("encoder.") for name in moved)
    save(system, paths.model(name), record)
    assert load_system(paths.model(name)).predict(DEV.stories) == system.predict(DEV.stories)


def test_an_unknown_architecture_is_refused_by_name_before_training(tiny_of):
    with pytest.raises(UserError, match="is a albert model"):
        make_system("rival", tiny_of("albert"))
    with pytest.raises(UserError, match="is a albert model"):
        make_system("dxa_bert", tiny_of("albert")).pretrain([], [])
    with pytest.raises(UserError, match="flan needs a T5 checkpoint"):
        make_system("flan", tiny_of("bert"))


def test_cce_equals_sentence_transformers_own_embeddings(make):
    system, texts = make("cce_minilm"), ["a slope", "the land beside a slow brown river"]
    expected = system.encoder.encode(texts, convert_to_tensor=True)
    assert (system.embed(texts, "sentence_embedding") - expected).abs().max() < 1e-5


def test_cce_trains_its_encoder_when_given_a_rate(make):
    system = make("cce_minilm", encoder_learning_rate=1e-4, **{"training.epochs": 1})
    frozen = make("cce_minilm").predict(DEV.stories)
    assert system.predict(DEV.stories) == pytest.approx(frozen, abs=1e-4)
    words = next(p for name, p in system.trained.items() if "word_embeddings" in name)
    before = words.detach().clone()
    system.fit(sample("train", 8), DEV)
    assert (words - before).abs().max() > 5e-5


def test_a_system_that_rates_at_random_has_no_probes_to_fail(make, monkeypatch):
    system = make("constant")
    assert len(save(system, paths.model("x"), system.fit(TRAIN, DEV)).probes) == 24
    monkeypatch.setattr(type(system), "predict", lambda _, rows: [random.random() for _ in rows])
    with pytest.raises(UserError, match="no longer rates"):
        load_system(paths.model("x"))
    assert save(system, paths.model("x")).probes is None
    assert load_system(paths.model("x")).rating == system.rating


def test_a_model_that_has_become_a_constant_is_refused_in_bf16_too(make, monkeypatch):
    system = make("dxa_bert", precision="bf16")  # untrained, so its ratings are close together
    probes = save(system, paths.model("x")).probes
    load_system(paths.model("x"))
    middle = statistics.median(probes)
    monkeypatch.setattr(type(system), "predict", lambda _, rows: [middle] * len(rows))
    with pytest.raises(UserError, match="no longer rates"):
        load_system(paths.model("x"))


def test_no_constant_passes_for_a_committed_model():
    records = [json.loads(file.read_bytes()) for file in ROOT.glob("reports/runs/*/run.json")]
    neural = [record for record in records if "checkpoint" in record and record["probes"]]
    assert len(neural) > 15
    for record in neural:
        saved = record["probes"]
        for constant in (3.13, statistics.fmean(saved), *saved):
            assert not agree(saved, [constant] * len(saved), exactly=False), record["name"]


def test_a_family_that_cannot_load_what_it_saved_leaves_no_model(make, monkeypatch):
    system = make("constant")
    system.fit(TRAIN, DEV)
    monkeypatch.setattr(type(system), "load", lambda _, folder: (folder / "typo").read_text())
    with pytest.raises(FileNotFoundError, match="typo"):
        save(system, paths.model("x"))
    assert not paths.model("x").exists()


def test_constant_takes_the_rating_with_the_best_train_accuracy(make):
    labels = [Label(5, 0), Label(5, 0), Label(3.2, 0.4), Label(1, 0)]
    assert make("constant").fit(Labelled([], labels), DEV) == {"rating": 4.01}


def test_a_model_from_a_newer_release_is_refused(make):
    system = make("constant")
    manifest = save(system, paths.model("constant"), system.fit(TRAIN, DEV))
    assert manifest.format_version == 3
    (paths.model("constant") / "model.json").write_text(
        json.dumps(manifest.stored | {"format_version": 4})
    )
    with pytest.raises(UserError, match="upgrade ambistory"):
        load_system(paths.model("constant"))
