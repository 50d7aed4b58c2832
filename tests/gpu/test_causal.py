"""Causal models, fine-tuned and prompted, on the device and against the CPU."""

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from stages.systems.store import load_system
from stages.workspace import paths
from tests.checkpoints import CAUSAL
from tests.gpu.paper import tokenizer
from tests.support import ROOT, make_system, sample, save

TRAIN, DEV = sample("train", 12), sample("dev", 12)
PROMPT = str(ROOT / "prompts" / "yes_no.txt")


@pytest.fixture(params=["llama", "qwen3", "gemma"])
def tiny_causal(request, tmp_path):
    kind, sizes = CAUSAL[request.param]
    config = AutoConfig.for_model(kind, **sizes | {"vocab_size": len(tokenizer())})
    config.initializer_range = 0.2  # or attention would be nearly uniform
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    for part in (model, tokenizer()):
        part.save_pretrained(tmp_path / "tiny")
    return str(tmp_path / "tiny")


def test_the_paper_settings_train_on_trees_and_rate_alike_on_a_cpu(tiny_causal):
    settings = {"prompt": PROMPT, "encoder.layers": 3, "training.learning_rate": 1e-3}
    system = make_system("smollm", tiny_causal, "paper", "auto", "auto", **settings)
    manifest = save(system, paths.model("smollm"), system.fit(TRAIN, DEV))
    assert manifest.stored["prefix_trees"]
    assert system.encoder.layers.checkpointing
    assert all(p.any().item() for name, p in system.trained.items() if "lora_B" in name)
    on_cpu = load_system(paths.model("smollm"), device="cpu", precision="fp32")
    assert on_cpu.predict(DEV.stories) == pytest.approx(system.predict(DEV.stories), abs=0.2)


def test_a_prompted_model_goes_on_from_a_tree_as_on_a_cpu(tiny_causal):
    def first_step(device):
        backend = make_system("judge", tiny_causal, device=device, prompts=[PROMPT]).backend
        assert backend.trees
        with torch.no_grad():
            steps = backend.steps([backend.ids(story.context) for story in DEV.stories[:6]])
        return steps.log_chances[0].cpu()

    torch.testing.assert_close(first_step("auto"), first_step("cpu"), atol=1e-2, rtol=0)
