"""Tiny checkpoints with random weights, in the real file formats."""

import json

import sentencepiece
import torch
from transformers import AutoModel

from stages.bench.workload import architecture
from stages.systems.dynaord import template
from tests.support import sample


def write_tiny_deberta(folder):
    folder.mkdir()
    texts = [
        template(story) for split in ("train", "dev", "test") for story in sample(split).stories
    ]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(dict.fromkeys(texts)),
        model_prefix=str(folder / "spm"),
        vocab_size=700,
        pad_id=0,
        bos_id=1,
        eos_id=2,
        unk_id=3,
        pad_piece="[PAD]",
        bos_piece="[CLS]",
        eos_piece="[SEP]",
        unk_piece="[UNK]",
        user_defined_symbols=["[MASK]"],
        minloglevel=2,
    )
    (folder / "tokenizer_config.json").write_text(json.dumps({"vocab_type": "spm"}))
    config = architecture("tiny")
    config.update({"vocab_size": 720, "initializer_range": 0.1, "dtype": "float16"})
    torch.manual_seed(0)
    model = AutoModel.from_config(config)
    config.save_pretrained(folder)
    torch.save(model.half().state_dict(), folder / "pytorch_model.bin")
    return folder
