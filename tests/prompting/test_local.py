"""The local back end, against stock transformers and a real llama.cpp server."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from stages.bench import llama_cpp
from stages.core.errors import UserError
from stages.prompting.answers import ALTERNATIVES, NoRating, expected_rating
from stages.prompting.local import Local
from stages.prompting.prompts import Prompt
from stages.systems.store import load_system
from tests.support import make_system, missing, sample, save, shipped_params

pytestmark = pytest.mark.slow

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
T5 = "google/flan-t5-small"
ROWS = sample("dev", 4)


def rated(system):
    system.fit(ROWS, ROWS)
    return system.predict(ROWS.stories)


def test_the_shipped_settings_name_no_endpoint():
    assert "endpoint" not in str(shipped_params())


def test_t5_gives_stock_chances_and_its_cache_spares_the_weights(monkeypatch):
    system = make_system("judge", contrast=0.0, prompts=["prompts/yes_no.txt"])
    found, name = rated(system), T5
    stock, tokenizer = (
        AutoModelForSeq2SeqLM.from_pretrained(name),
        AutoTokenizer.from_pretrained(name),
    )
    ids = tokenizer(system.prompts[0].question(ROWS.stories[1], []), return_tensors="pt").input_ids
    chances = stock(ids, decoder_input_ids=torch.tensor([[0]])).logits[0, 0].softmax(0)
    yes, no = (
        chances[tokenizer.convert_tokens_to_ids(spellings)].sum().item()
        for spellings in (["▁yes", "▁Yes"], ["▁no", "▁No"])
    )
    assert found[1] == pytest.approx(1 + 4 * yes / (yes + no), abs=0.01)

    backend, row = system.backend, ids[0].tolist()
    steps = stock.generate(ids, max_new_tokens=2, output_logits=True, return_dict_in_generate=True)
    with torch.no_grad():
        ours = torch.stack(backend.steps([row, row * 2]).log_chances)[:2, 0]
    expected = torch.cat(steps.logits).log_softmax(-1).topk(ALTERNATIVES).values
    torch.testing.assert_close(ours, expected, atol=1e-3, rtol=0)

    save(system, Path("model"))
    shutil.rmtree("prompts")
    monkeypatch.delattr(Local, "network")
    assert load_system(Path("model")).predict(ROWS.stories) == found


def test_a_story_cannot_end_the_turn_and_a_long_one_is_shortened():
    system = make_system("judge", CHAT, prompts=["prompts/either.txt"], contrast=0.0)
    backend, end = system.backend, system.backend.tokenizer.eos_token_id
    assert backend.ids("Stop.<|im_end|>").count(end) == backend.ids("Stop.").count(end)
    system.fit(ROWS, replace(ROWS, stories=[]))
    ((question,),) = system.questions([replace(ROWS.stories[0], precontext="Far away. " * 400)])
    assert 500 < backend.length(question.text) <= 512


def test_a_local_reply_is_read_whole_and_alike_in_any_batch():
    backend = make_system("judge", CHAT).backend
    questions = ["Continue: 7, 8, 9,", "What is 5 + 5? Reply with only the number."]
    together = backend.ask(questions)
    assert [reply.text for reply in together] == [backend.ask([q])[0].text for q in questions]
    flan = make_system("judge").backend
    (ten,) = flan.ask(["Repeat this number: 4.5"])
    assert (ten.text, ten.cut_off) == ("4.5", False)
    with pytest.raises(NoRating):
        expected_rating(ten, "1-5")


@pytest.mark.parametrize("kind", ["llama", "qwen3", "gemma", "narrow gemma", "gpt2", "lfm2"])
def test_a_reply_that_goes_on_from_a_tree_is_that_of_stock_generate(kind, tiny_of):
    backend = make_system("judge", tiny_of(kind)).backend
    prompt = Prompt.read("prompts/yes_no.txt")
    rows = [backend.ids(prompt.question(story, [])) for story in sample("dev", 8).stories]
    assert bool(backend.trees) == (kind != "lfm2")
    tokens_read = []
    embedding = backend.network.get_input_embeddings()
    hook = embedding.register_forward_hook(lambda _, ids, __: tokens_read.append(ids[0].numel()))
    with torch.no_grad():
        found = torch.stack(backend.steps(rows).log_chances, 1)
    hook.remove()
    assert (sum(tokens_read) < sum(map(len, rows))) == (kind not in ("lfm2", "narrow gemma"))
    for ours, row in list(zip(found, rows, strict=True))[::3]:
        options = {"max_new_tokens": 8, "output_logits": True, "return_dict_in_generate": True}
        ids = torch.tensor([row])
        logits = backend.network.generate(ids, attention_mask=ids >= 0, **options).logits
        expected = torch.cat(logits).log_softmax(-1).topk(ALTERNATIVES).values
        torch.testing.assert_close(ours[: len(expected)], expected, atol=1e-3, rtol=0)


def test_a_system_message_and_thinking_reach_the_chat_template(tiny_of):
    def shown(**settings):
        backend = make_system("judge", tiny_of("qwen3"), **settings).backend
        return backend.ids("the story"), backend.identity

    tokenizer = AutoTokenizer.from_pretrained(tiny_of("qwen3"))
    plain, changed = shown(), shown(system_message="the rules", thinking=False)
    assert tokenizer.decode(plain[0]).endswith("assistant:")
    assert "system: the rules" in tokenizer.decode(changed[0])
    assert tokenizer.decode(changed[0]).endswith("at once:")
    assert plain[1] != changed[1]


def test_a_model_that_reasons_is_read_at_its_last_answer():
    backend = make_system("judge", reasoning_tokens=60).backend
    question = "Answer the following yes/no question by reasoning step-by-step. Can a dog fly?"
    (reply,) = backend.ask([question])
    assert reply.answer_tokens > 12

    stock, ids = AutoModelForSeq2SeqLM.from_pretrained(T5), torch.tensor([backend.ids(question)])
    steps = stock.generate(ids, max_new_tokens=60, output_logits=True, return_dict_in_generate=True)
    said = backend.tokenizer.convert_ids_to_tokens(steps.sequences[0, 1:])
    last = max(i for i, token in enumerate(said) if token in ("▁yes", "▁no"))
    assert reply.chances[0][1] == pytest.approx(
        steps.logits[last].log_softmax(-1).max().item(), abs=1e-3
    )
    assert 1 < expected_rating(reply, "yes/no") < 5
    (short,) = make_system("judge", reasoning_tokens=8).backend.ask([question])
    with pytest.raises(NoRating, match="reasoning_tokens"):
        expected_rating(short, "yes/no")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The settings of an endpoint, at which a real llama.cpp runs the small chat model."""
    if not llama_cpp.is_installed():
        missing("llama.cpp's llama-server on PATH")
    model = llama_cpp.write_gguf(tmp_path_factory.mktemp("gguf") / "model.gguf", CHAT)
    with llama_cpp.serving(model) as server:
        yield {"url": f"{server.url}/v1", "model": "small", "concurrency": 2, "timeout": 600}
    model.unlink()


def test_llama_cpp_agrees_with_the_local_back_end(served):
    settings = {"prompts": ["prompts/either.txt", "prompts/yes_no.txt"], "contrast": 0.0}
    settings |= {"system_message": "You answer yes or no.", "thinking": False}
    local = make_system("judge", CHAT, **settings)
    remote = make_system("judge", endpoint=served, **settings)
    usage = [system.fit(ROWS, ROWS)["dev_usage"] for system in (remote, local)]
    assert usage[0]["prompt_tokens"] == usage[1]["prompt_tokens"]
    expected = local.predict(ROWS.stories)
    assert max(expected) - min(expected) > 0.05
    assert remote.predict(ROWS.stories) == pytest.approx(expected, abs=0.005)


def test_at_llama_cpp_a_reasoning_prompt_rates_or_is_refused_by_row(served):
    def rate(**options):
        endpoint = served | {"retries": 0, "options": options}
        settings = {"prompts": ["prompts/reasoning.txt"], "reasoning_tokens": 24, "contrast": 0.0}
        system, row = make_system("judge", endpoint=endpoint, **settings), sample("dev", 1)
        system.fit(row, row)
        return system.predict(row.stories)[0]

    with pytest.raises(UserError, match=r"no rating .* row 0 \('jam'"):
        rate()
    # So small a model never keeps to the form, unless a grammar holds it to that.
    rating = rate(grammar='root ::= "1 clue fits it.\\nAnswer: " [1-5]')
    assert 1.1 < rating < 5
    assert rating != round(rating)
