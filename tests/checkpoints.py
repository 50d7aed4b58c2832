"""Tiny checkpoints with random weights, in the real file formats."""

import json

import sentencepiece
import torch
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)

from stages.bench.workload import architecture
from stages.systems.dynaord import template
from tests.support import sample

SMALL = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "vocab_size": 720}
BERT = SMALL | {"intermediate_size": 64}
T5 = {"d_model": 32, "num_layers": 3, "num_heads": 2, "d_kv": 8, "d_ff": 64, "vocab_size": 720}
T5 |= {"decoder_start_token_id": 0}
IDS = {
    "pad_token_id": 0,
    "cls_token_id": 1,
    "sep_token_id": 2,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
KINDS = {
    "bert": ("bert", BERT),
    "roberta": ("roberta", BERT),
    "albert": ("albert", BERT),
    "mpnet": ("mpnet", BERT),
    "electra": ("electra", BERT | {"embedding_size": 32}),
    "narrow electra": ("electra", BERT | {"embedding_size": 16}),
    "distilbert": ("distilbert", {"dim": 32, "n_layers": 3, "n_heads": 2, "vocab_size": 720}),
    "modernbert": ("modernbert", BERT | IDS | {"local_attention": 16}),
    "t5": ("t5", T5),
    "flan": ("t5", T5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
}
LLAMA = BERT | {"num_key_value_heads": 1, "head_dim": 16, "eos_token_id": 2, "pad_token_id": 0}
GEMMA = LLAMA | {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
CAUSAL = {
    "llama": ("llama", LLAMA),
    "qwen3": ("qwen3", LLAMA),
    "gemma": ("gemma3_text", GEMMA | {"sliding_window": 256}),  # holds a row, but not a set-up
    "narrow gemma": ("gemma3_text", GEMMA | {"sliding_window": 16}),
    "gpt2": ("gpt2", SMALL | {"bos_token_id": 1, "eos_token_id": 2}),
    # No tree suits these: one is recurrent, and the other counts distances for itself.
    "lfm2": ("lfm2", LLAMA | {"layer_types": ["full_attention", "conv", "full_attention"]}),
    "mpt": ("mpt", SMALL),
}
KINDS |= CAUSAL
CHAT_TEMPLATE = (
    "{% for turn in messages %}[CLS] {{ turn.role }}: {{ turn.content }} [SEP]{% endfor %}"
    "[CLS] assistant:{% if enable_thinking is false %} at once:{% endif %}"
)


def random_model(kind):
    torch.manual_seed(0)
    if kind in KINDS:
        config = AutoConfig.for_model(KINDS[kind][0], **KINDS[kind][1])
    else:
        config = architecture("tiny")
        config.update({"num_hidden_layers": 3, "conv_kernel_size": 3 * ("convolution" in kind)})
    if config.model_type == "t5":
        return AutoModelForSeq2SeqLM.from_config(config)
    model = (AutoModelForCausalLM if kind in CAUSAL else AutoModel).from_config(config)
    for parameter in model.parameters():
        if parameter.ndim == 2:
            torch.nn.init.normal_(parameter, std=0.2)  # or attention would be nearly uniform
    return model


def write_tiny(folder, kind, tokenizer_from):
    """With that checkpoint's vocabulary; for T5, with an end token and no [CLS], as T5 has."""
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_from)
    if KINDS[kind][0] == "t5":
        from tokenizers.processors import TemplateProcessing
        from transformers import PreTrainedTokenizerFast

        inner = tokenizer.backend_tokenizer
        inner.post_processor = TemplateProcessing("$A [SEP]", "$A [SEP] $B [SEP]", [("[SEP]", 2)])
        names = {"eos_token": "[SEP]", "pad_token": "[PAD]", "unk_token": "[UNK]"}
        tokenizer = PreTrainedTokenizerFast(tokenizer_object=inner, **names)
    if kind in CAUSAL:
        tokenizer.chat_template = CHAT_TEMPLATE
    tokenizer.save_pretrained(folder)
    model = random_model(kind)
    (model.bfloat16() if kind in CAUSAL else model).save_pretrained(folder)  # as real ones are
    return folder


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
