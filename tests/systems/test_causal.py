"""The family `causal`, on tiny models of each architecture and a small real one."""

import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM

from stages.core.errors import UserError
from stages.core.metrics import score
from stages.nn.causal_parts import add_causal_adapters
from stages.nn.loop import Progress
from stages.nn.trees import layouts
from stages.rating.model import Component
from stages.rating.packs import load_model, write_pack
from stages.systems.store import load_system
from stages.verify.scaling import rows_needed, shortened
from stages.verify.stand_ins import write_stand_in
from stages.workspace import paths
from tests.checkpoints import CAUSAL
from tests.support import ROOT, make_system, sample, save

pytestmark = pytest.mark.slow

TRAIN, DEV = sample("train", 24), sample("dev", 12)
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
APART = ("lfm2", "mpt")


@pytest.fixture(autouse=True)
def own_prompts(scratch):
    shutil.copytree(ROOT / "prompts", scratch / "prompts")


@pytest.fixture
def make(tiny_of):
    def build(kind="llama", **settings):
        return make_system("smollm", tiny_of(kind), **{"encoder.layers": 3} | settings)

    return build


def as_if_trained(system):
    """New adapters and heads are zero, which would hide most faults."""
    torch.manual_seed(1)
    with torch.no_grad():
        for parameter in system.trained.values():
            parameter.normal_(std=0.02)
    return system


@pytest.mark.parametrize("kind", CAUSAL)
def test_states_and_gradients_are_those_of_stock_peft_on_separate_rows(
    kind, make, tiny_of, monkeypatch
):
    # Both kinds of product, whichever this CPU would choose.
    monkeypatch.setattr("stages.nn.causal.layout_pays", lambda: kind != "qwen3")
    system = as_if_trained(make(kind))
    ours, rows = system.encoder.layers.model, [system.tokens(s) for s in DEV.stories]
    assert system.provenance()["prefix_trees"] == (kind not in APART)
    assert system.encoder.frozen == 1
    laid_out = layouts([row.ids for row in rows], system.encoder.layers.most_nodes)
    is_shared = sum(layout.ids.numel() for layout in laid_out) < 0.8 * sum(map(len, rows))
    assert is_shared == (kind not in (*APART, "narrow gemma"))

    stock = AutoModelForCausalLM.from_pretrained(tiny_of(kind), dtype="float32").base_model
    add_causal_adapters(stock, system.config.adapters, 1)
    stock.load_state_dict(ours.state_dict())
    stock.eval()
    expected = torch.cat([stock(torch.tensor([row.ids])).last_hidden_state[0] for row in rows])
    found = torch.cat(system.encoder(rows))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
    with torch.no_grad():  # with the adapters merged
        torch.testing.assert_close(torch.cat(system.encoder(rows)), expected, atol=1e-3, rtol=0)

    direction = torch.randn_like(found)
    for states in (found, expected):
        (states * direction).sum().backward()
    pairs = zip(ours.parameters(), stock.parameters(), strict=True)
    gradients = [(mine.grad, theirs.grad) for mine, theirs in pairs if theirs.requires_grad]
    assert len(gradients) >= 16
    for mine, theirs in gradients:
        assert (mine - theirs).norm() < 1e-3 * theirs.norm()


@pytest.mark.parametrize("kind", ["llama", "qwen3", "gemma", "lfm2"])
def test_shuffling_rows_changes_no_rating(kind, make):
    system, stories = as_if_trained(make(kind)), sample("train", 60).stories
    ratings = dict(zip(stories, system.predict(stories), strict=True))
    shuffled = random.Random(0).sample(stories, len(stories))
    assert len(set(ratings.values())) > 50
    assert system.predict(shuffled) == [ratings[story] for story in shuffled]


def test_it_learns_and_rates_alike_from_a_pack_without_its_prompts_file(make):
    training = {"epochs": 15, "learning_rate": 3e-3, "batch_size": 1}
    system = make("qwen3", training=training)
    manifest = save(system, Path("model"), system.fit(TRAIN, TRAIN))
    expected = system.predict(TRAIN.stories)
    assert score(expected, TRAIN.labels)["spearman"] > 0.85
    shutil.rmtree("prompts")
    write_pack(Component("smollm", manifest, Path("model")), Path("pack"))
    assert load_model("pack").name == "smollm"  # which checks its probes
    assert load_system(Path("pack")).predict(TRAIN.stories) == expected


def test_cached_lower_layers_are_not_run_again(make, monkeypatch):
    system = as_if_trained(make())
    expected = system.predict(DEV.stories)
    system.freeze("dev", DEV.stories)
    system.receive(system.artifacts)
    monkeypatch.setattr(system.encoder.layers.stack[0], "mlp", None)
    assert system.predict(DEV.stories) == expected


def test_the_second_phase_starts_from_the_first(make):
    phase = {"contests": 12, "training": {"epochs": 1, "batch_size": 2, "learning_rate": 1e-2}}
    first = make(first_phase=phase)
    first.learn(TRAIN, DEV, first.config.first_phase)
    save(first, paths.primed("smollm"))
    second = make(first_phase=phase, training={"epochs": 1, "learning_rate": 1e-9})
    untrained = second.predict(DEV.stories)
    second.fit(DEV, DEV)
    assert second.predict(DEV.stories) == pytest.approx(first.predict(DEV.stories), abs=1e-4)
    assert second.predict(DEV.stories) != pytest.approx(untrained, abs=1e-2)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_gradient_checkpointing_runs_layers_again_for_the_same_gradients(precision, make):
    system = as_if_trained(make(precision=precision, head_dropout=0.0))
    layers, runs, gradients = system.encoder.layers, [], []
    assert layers.most_nodes
    layers.stack[-1].self_attn.register_forward_hook(lambda *_: runs.append(1))
    system.network.train()
    for enabled in (False, True):
        layers.set_checkpointing(enabled)
        with system.runtime.autocast():
            loss = system.objective(system.set_ups(DEV)[:1], Progress(0, 1, 0, 1)).loss
        gradients.append(torch.autograd.grad(loss, list(system.trained.values())))
    assert len(runs) == 3
    torch.testing.assert_close(*gradients)


def test_a_step_takes_whole_set_ups_however_the_rows_are_ordered(make):
    system, backwards = make(), replace(DEV, stories=DEV.stories[::-1], labels=DEV.labels[::-1])
    rows, again = (
        [[row for contest in set_up for row in contest.rows] for set_up in system.set_ups(split)]
        for split in (DEV, backwards)
    )
    assert list(map(len, rows)) == [6, 6]
    assert rows == again


def test_targets_choose_the_adapted_layers(make):
    def adapted(kind, *targets):
        names = make(kind, **{"adapters.targets": list(targets)}).trained
        return {name.split(".")[-4] for name in names if "lora_" in name}

    assert adapted("llama", "query", "attention_output") == {"q_proj", "o_proj"}
    assert adapted("llama", "feed_forward") == {"gate_proj", "up_proj", "down_proj"}
    assert adapted("mpt", "value") == {"Wqkv"}


def test_odd_stories_still_get_a_rating(make):
    story = DEV.stories[0]
    odd = [
        replace(story, precontext="", ending="", example_sentence=""),
        replace(story, precontext="Then [SEP] came. " * 400),
        replace(story, judged_meaning="\u200b"),
    ]
    assert all(1 <= rating <= 5 for rating in make().predict(odd))


def test_what_it_cannot_use_is_refused_by_name(make):
    for kind in ("bert", "t5"):
        with pytest.raises(UserError, match=f"needs a causal language model, and .* is {kind}"):
            make(kind)
    with pytest.raises(UserError, match=r"either\.txt: .* does not fill in \{other_senses\}"):
        make(prompt="prompts/either.txt").predict(DEV.stories)
    with pytest.raises(UserError, match="it has 3 layers, not 4"):
        make(**{"encoder.layers": 4})


def test_a_rehearsal_has_a_stand_in_and_rows_for_every_step(make):
    system = make()
    manifest = save(system, Path("model"))
    stand_in = write_stand_in(CHAT, Path("stand-in"))
    settings = shortened(manifest.settings, manifest, stand_in)
    rehearsed = make_system("smollm", **settings)
    assert (rehearsed.encoder.frozen, rehearsed.provenance()["prefix_trees"]) == (1, True)
    assert rows_needed(settings) == 8 * 2 * 6 - 2  # steps, set-ups and rows, and a short batch


def test_a_real_model_starts_from_its_own_answer():
    system = make_system("smollm", system_message="Be brief.")
    tokenizer, row = system.encoder.tokenizer, system.encode(DEV.stories[0])
    assert tokenizer.decode(row.tokens.ids).startswith("<|im_start|>system\nBe brief.")
    question = tokenizer.decode([row.tokens.ids[i] for i in row.parts[0]])
    assert question.startswith('Does "jam" here mean')
    stock = AutoModelForCausalLM.from_pretrained(CHAT, dtype="float32")
    with torch.no_grad():
        chances = stock(torch.tensor([row.tokens.ids])).logits[0, -1].softmax(0)
        opinion = system.features([row])[0, -1]
    yes, no = (
        chances[tokenizer.convert_tokens_to_ids(spellings)].sum()
        for spellings in (["yes", "Yes", "Ġyes", "ĠYes"], ["no", "No", "Ġno", "ĠNo"])
    )
    assert float(opinion) == pytest.approx(float((yes / no).log()), abs=1e-3)
