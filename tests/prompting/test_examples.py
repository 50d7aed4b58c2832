"""Worked examples, as an endpoint sees them."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from stages.bench.stub import chat_stub, completion
from stages.core.artifacts import Artifacts
from stages.core.errors import UserError
from stages.core.stories import Labelled
from stages.prompting.examples import Example
from stages.rating.model import Component
from stages.rating.packs import write_pack
from stages.runs.run import resolve_all
from stages.systems.store import load_system, system_class
from stages.verify.rehearsal_data import DEV_ROWS
from stages.verify.scaling import rows_needed
from stages.workspace.settings import read_params
from stages.workspace.starter import write_starter
from tests.support import make_system, sample, save

pytestmark = pytest.mark.slow

TRAIN, DEV, TEST = sample("train"), sample("dev", 12), sample("test", 12)
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CHOICES = {"fixed": {"count": 3}, "nearest": {"count": 3, "nearest_by": MINILM}}


@pytest.fixture
def make():
    with chat_stub(lambda body, headers: (200, {}, completion({"4": 0.0}))) as url:
        endpoint = {"url": url, "model": "stub"}

        def fitted(examples, train=TRAIN, prompt="prompts/examples.txt", **settings):
            settings |= {"endpoint": endpoint, "prompts": [prompt], "examples": examples}
            system = make_system("judge", **settings)
            system.fit(train, DEV)
            return system

        yield fitted


def shown(system, stories):
    """For each row, the stories of the examples in its question."""
    texts = [question.text for (question,) in system.questions(stories)]
    return [re.findall(r"Story: (.*)\n.*\nAnswer: \d", text) for text in texts]


@pytest.mark.parametrize("choice", CHOICES)
def test_no_example_is_a_held_out_story_even_if_train_has_copies(choice, make):
    held_out = [*DEV.stories, *TEST.stories[:6]]
    copies = [replace(s, precontext=s.precontext.upper(), ending="Another.") for s in held_out]
    leaky = Labelled([*copies, *TRAIN.stories[:18]], TRAIN.labels[: len(copies) + 18])
    system = make(CHOICES[choice], leaky)
    from_train = {story.context for story in TRAIN.stories}
    for examples in shown(system, TEST.stories[:6]):
        assert len(examples) == 3
        assert set(examples) <= from_train
    pool = {example.story.sentence for example in system.examples.pool}
    assert not pool & {story.sentence for story in DEV.stories}


def test_the_seed_fixes_them_whatever_the_order_of_train(make):
    first, *others = shown(make(CHOICES["fixed"]), DEV.stories)
    assert others == [first] * 11
    backwards = Labelled(TRAIN.stories[::-1], TRAIN.labels[::-1])
    assert shown(make(CHOICES["fixed"], backwards), DEV.stories)[0] == first
    assert shown(make(CHOICES["fixed"], seed=1), DEV.stories)[0] != first


def test_the_nearest_comes_first_and_a_saved_model_chooses_alike_but_is_not_packed(make):
    system = make(CHOICES["nearest"])
    alike = [
        replace(story, precontext=f"Well. {story.precontext}") for story in TRAIN.stories[::12]
    ]
    found = shown(system, alike)
    assert all(story.sentence in first for story, (first, *_) in zip(alike, found, strict=True))
    manifest = save(system, Path("model"))
    assert "@" in manifest.settings["examples"]["nearest_by"]
    assert shown(load_system(Path("model"), Artifacts(own_settings=True)), alike) == found
    with pytest.raises(UserError, match="judge cannot be packed"):
        write_pack(Component("judge", manifest, Path("model")), Path("pack"))
    assert not Path("pack").exists()


def test_an_example_shows_the_nearest_answer():
    answers = [
        Example(TRAIN.stories[0], rating).shown(scale).rpartition("Answer: ")[2]
        for rating, scale in ((3.6, "1-5"), (1.2, "1-5"), (3.2, "yes/no"), (2.8, "yes/no"))
    ]
    assert answers == ["4", "1", "yes", "no"]


def test_settings_that_do_not_fit_the_prompt_are_refused(make, tiny_of):
    with pytest.raises(UserError, match=r"no prompt .* has \{examples\}"):
        make({"count": 1}, prompt="prompts/rating.txt")
    Path("bare.txt").write_text("{examples} {story} {sense}")
    with pytest.raises(UserError, match=r"bare\.txt has \{examples\}"):
        make(None, prompt="bare.txt")
    with pytest.raises(UserError, match=r"is 500, but train has only \d+"):
        make({"count": 500})
    settings = {"examples": {"count": 6}, "prompts": ["prompts/examples.txt"]}
    with pytest.raises(UserError, match=r"raise `encoder\.max_length`"):
        make_system("judge", tiny_of("llama"), **settings).fit(TRAIN, DEV)


def test_a_rehearsal_has_enough_set_ups_beside_dev():
    assert (rows_needed({"examples": {"count": 8}}) - DEV_ROWS) // 6 > 8


def test_a_sample_workspace_can_extend_judge():
    write_starter(Path("study"), sample=True)
    params = read_params(Path("study"))
    params["families"]["prompted"].append("llm")
    params["systems"]["llm"] = {"extends": "judge", "prompts": ["prompts/examples.txt"]}
    assert resolve_all(params, system_class)["llm"].settings["contrast"] == 1
    assert Path("study/prompts/examples.txt").is_file()
