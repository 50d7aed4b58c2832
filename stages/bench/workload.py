"""A random DeBERTa-v3 and rows of the corpus's lengths, so that no network is needed."""

import random
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.stories import Label, Labelled, Story
from ..systems.dynaord import template

# hidden size, layers, heads
SIZES = {"tiny": (32, 2, 2), "base": (768, 12, 12), "large": (1024, 24, 16)}
WORDS = [f"w{i}" for i in range(1000)]
SPECIAL = {"pad_token": "[PAD]", "cls_token": "[CLS]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
# Two batches as grouping by length gives them, around the lower and upper quartiles of DynaOrd's
# inputs on train. Their mean, 103 tokens, is the corpus's.
LENGTHS = [91 + i // 4 for i in range(16)] + [112 + i // 4 for i in range(16)]


def architecture(size: str) -> Any:
    from transformers import DebertaV2Config

    width, layers, heads = SIZES[size]
    return DebertaV2Config(
        vocab_size=2000 if size == "tiny" else 128_100,
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        relative_attention=True,
        position_buckets=256,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        position_biased_input=False,
        type_vocab_size=0,
    )


def write_tokenizer(folder: Path) -> int:
    """A tokenizer that gives one token per word, and one at each end. Gives its size."""
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast
    from transformers.utils import logging

    logging.disable_progress_bar()
    vocabulary = {word: i for i, word in enumerate([*SPECIAL.values(), *WORDS])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **SPECIAL).save_pretrained(folder)
    return len(vocabulary)


def write_checkpoint(folder: Path, size: str) -> None:
    """Random weights, and their tokenizer."""
    from transformers import AutoModel

    write_tokenizer(folder)
    AutoModel.from_config(architecture(size)).save_pretrained(folder)


def rows() -> Labelled:
    chooser = random.Random(0)
    bare = Story("w0", "w1", "w2", "w3", "w0", "w4")
    overhead = len(template(bare).split()) + 1  # [CLS] and [SEP], less the word replaced below
    stories = [
        replace(bare, precontext=" ".join(chooser.choices(WORDS, k=length - overhead)))
        for length in LENGTHS
    ]
    return Labelled(stories, [Label(chooser.uniform(1, 5), 1.0) for _ in stories])


def training_flops(size: str, rank: int) -> float:
    """The multiplies that real tokens need in one pass over the rows, two operations each.

    Frozen weights need no gradient, nor does the first layer's input. Position tables, padding
    and scores for distances that a row lacks count as overhead.
    """
    width, layers, _ = SIZES[size]
    multiplies = 0
    for length in LENGTHS:
        dense = 2 * 12 * width**2
        adapters = 3 * 4 * 2 * rank * width
        attention = 3 * 4 * length * width
        multiplies += length * (layers * (dense + adapters + attention) - 3 * width**2)
    return 2.0 * multiplies
