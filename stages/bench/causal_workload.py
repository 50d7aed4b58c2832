"""A random Llama and set-ups of the corpus's shape, so that no network is needed."""

import random
from pathlib import Path

import torch

from ..core.stories import Label, Labelled, Story
from ..nn.runtime import Runtime
from ..systems.causal import CausalConfig
from .workload import WORDS, write_tokenizer

# Width, layers and heads. `large` is SmolLM2-1.7B, and `base` is four of its layers.
SIZES = {"tiny": (32, 2, 2), "base": (2048, 4, 32), "large": (2048, 24, 32)}
SET_UPS = 2  # one step of `smollm`
# In tokens, so that a row has 125 and a set-up's tree 56 a row, as `smollm`'s have on train.
TEMPLATE, STORY, ENDING, QUESTION_START, SENSE = 24, 48, 17, 7, 35
PROMPT_FILE = "prompt.txt"


def write_checkpoint(folder: Path, size: str, dtype: torch.dtype) -> None:
    """Random weights, a tokenizer that gives one token per word, and a prompt."""
    from transformers import AutoModelForCausalLM, LlamaConfig

    width, layers, heads = SIZES[size]
    config = LlamaConfig(
        vocab_size=write_tokenizer(folder),
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        tie_word_embeddings=True,
    )
    AutoModelForCausalLM.from_config(config, dtype=dtype).save_pretrained(folder)
    # The tokenizer adds a token at each end.
    opening, question = " ".join(WORDS[: TEMPLATE - 1]), " ".join(WORDS[:QUESTION_START])
    (folder / PROMPT_FILE).write_text(f"{opening} {{story}}\n{question} {{sense}}")


def rows(seed: int) -> Labelled:
    """Whole set-ups. Each round has its own, so that no way can answer from an earlier round."""
    chooser, stories = random.Random(seed), []

    def text(words: int) -> str:
        return " ".join(chooser.choices(WORDS, k=words))

    for _ in range(SET_UPS):
        precontext, senses = text(STORY - 1), [text(SENSE - 1) for _ in range(2)]
        stories += [
            Story("w0", sense, "", precontext, "w0", ending)
            for ending in (text(ENDING), text(ENDING), "")
            for sense in senses
        ]
    return Labelled(stories, [Label(chooser.uniform(1, 5), 1.0) for _ in stories])


def settings(folder: Path, size: str, runtime: Runtime) -> CausalConfig:
    """Those of `smollm`, with adapters on every layer."""
    encoder = {"checkpoint": str(folder), "max_length": 512, "frozen_layers": 0}
    targets = ["query", "key", "value", "attention_output", "feed_forward"]
    training = {"epochs": 1, "batch_size": SET_UPS, "learning_rate": 3e-4, "clip_norm": 1}
    return CausalConfig.model_validate(
        {
            "seed": 42,
            "device": str(runtime.device),
            "precision": runtime.precision,
            "encoder": {**encoder, "layers": SIZES[size][1]},
            "prompt": str(folder / PROMPT_FILE),
            "use_rivals": True,
            "adapters": {"rank": 16, "alpha": 32, "dropout": 0, "targets": targets},
            "encoder_dropout": 0,
            "head_dropout": 0.1,
            "weight_decay": 0.01,
            "training": training,
        }
    )
