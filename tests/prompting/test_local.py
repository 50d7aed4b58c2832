"""The local back end, against stock transformers and a real llama.cpp server."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from stages.prompting.answers import NoRating, expected_rating
from stages.prompting.local import Local
from stages.systems.store import load_system
from stages.workspace.processes import free_port
from tests.gguf_file import write_gguf
from tests.services import background, wait_for
from tests.support import make_system, missing, sample, save, shipped_params

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROWS = sample("dev", 4)


def rated(system):
    system.fit(ROWS, ROWS)
    return system.predict(ROWS.stories)


def test_the_shipped_settings_name_no_endpoint():
    assert "endpoint" not in str(shipped_params())


def test_t5_gives_stock_chances_and_its_cache_spares_the_weights(monkeypatch):
    system = make_system("judge", contrast=0.0, prompts=["prompts/yes_no.txt"])
    found, name = rated(system), "google/flan-t5-small"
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
        ours = backend.logits([row, row * 2])[0, :2]
    torch.testing.assert_close(ours, torch.cat(steps.logits), atol=1e-3, rtol=0)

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


def test_llama_cpp_agrees_with_the_local_back_end(scratch):
    if not shutil.which("llama-server"):
        missing("llama.cpp's llama-server on PATH")
    model, port = write_gguf(scratch / "model.gguf", CHAT), free_port()
    options = ("--host", "127.0.0.1", "--port", port, "--threads", 1, "--ctx-size", 2048)
    options += ("--flash-attn", "off", "-ctk", "f32", "-ctv", "f32")  # or it rounds to 16 bits

    def is_ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success

    settings = {"prompts": ["prompts/either.txt", "prompts/yes_no.txt"], "contrast": 0.0}
    local = make_system("judge", CHAT, **settings)
    with background("llama-server", "-m", model, *options, cwd=scratch, log=scratch / "log"):
        wait_for(is_ready)
        endpoint = {"url": f"http://127.0.0.1:{port}/v1", "model": "small", "concurrency": 2}
        served = make_system("judge", endpoint=endpoint, **settings)
        usage = [system.fit(ROWS, ROWS)["dev_usage"] for system in (served, local)]
    model.unlink()
    assert usage[0]["prompt_tokens"] == usage[1]["prompt_tokens"]
    expected = local.predict(ROWS.stories)
    assert max(expected) - min(expected) > 0.05
    assert served.predict(ROWS.stories) == pytest.approx(expected, abs=0.005)
