"""The `paper` profile's systems, on random checkpoints with the shapes of the real ones."""

import os
import re
from dataclasses import replace
from functools import cache
from itertools import cycle, islice

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    PreTrainedTokenizerFast,
)

from stages.bench.workload import architecture
from stages.core.files import write_json
from stages.core.stories import Labelled
from stages.nn.architectures import architecture_of
from stages.nn.checkpoints import bare_encoder
from stages.nn.devices import choose_device
from stages.systems.dxa import Dxa
from stages.systems.dynaord import template
from stages.systems.probes import PROBES
from stages.workspace import paths
from tests.support import ROOT, make_system, sample

DEVICE = choose_device("auto")
SIZE = os.environ.get("AMBISTORY_TEST_SIZE") or ("full" if DEVICE.type == "cuda" else "small")
assert SIZE in ("full", "small"), f"the size is {SIZE}, not full or small"

ROBERTA = {"max_position_embeddings": 514, "type_vocab_size": 1}
FLAN = {
    "feed_forward_proj": "gated-gelu",
    "tie_word_embeddings": False,
    "decoder_start_token_id": 0,
    "eos_token_id": 2,
}
# model type, vocabulary, width, feed-forward width, layers, heads, and the rest of its config
SHAPES = {
    "deberta-large": ("deberta-v2", 128_100, 1024, 4096, 24, 16, {}),
    "deberta-base": ("deberta-v2", 128_100, 768, 3072, 12, 12, {}),
    "bert": ("bert", 28_996, 768, 3072, 12, 12, {}),
    "distilbert": ("distilbert", 28_996, 768, 3072, 6, 12, {}),
    "minilm": ("bert", 30_522, 384, 1536, 6, 12, {}),
    "distilroberta": ("roberta", 50_265, 768, 3072, 6, 12, ROBERTA),
    "roberta-large": ("roberta", 50_265, 1024, 4096, 24, 16, ROBERTA),
    "mpnet": ("mpnet", 30_527, 768, 3072, 12, 12, {"max_position_embeddings": 514}),
    "flan-t5-xl": ("t5", 32_128, 2048, 5120, 24, 32, FLAN),
    "qwen3-8b": ("qwen3", 151_936, 4096, 12_288, 36, 32, {"tie_word_embeddings": True}),
}
SMALL = (2000, 32, 64, 2, 2)
DISTINCT_LAYERS = 2
WITH_A_HEAD = {"t5": AutoModelForSeq2SeqLM, "qwen3": AutoModelForCausalLM}

ONE_OF_EACH_FAMILY = {
    "dynaord": "deberta-large",
    "rival": "deberta-large",
    "flan": "flan-t5-xl",
    "judge": "flan-t5-xl",
    "smollm": "qwen3-8b",
    "naive": "bert",
    "cce_mpnet": "mpnet",
    "dxa_deberta": "deberta-base",
    "ser_distilbert": "distilbert",
}
SYSTEMS = ONE_OF_EACH_FAMILY | {
    "cce_minilm": "minilm",
    "cce_distilroberta": "distilroberta",
    "cce_roberta": "roberta-large",
    "dxa_distilbert": "distilbert",
    "dxa_bert": "bert",
    "ser_bert": "bert",
    "ser_deberta": "deberta-base",
}
SPECIAL = {
    "pad_token": "[PAD]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "unk_token": "[UNK]",
    "mask_token": "[MASK]",
}
ANSWERS = ("yes", "no")
PROMPT = str(ROOT / "prompts" / "yes_no.txt")


@cache
def tokenizer():
    """One token for each word or mark of the sample and of the probes."""
    words = pre_tokenizers.Whitespace()
    text = " ".join(map(template, [*sample("train").stories, *sample("dev").stories, *PROBES]))
    found = [*SPECIAL.values(), *ANSWERS, *(word for word, _ in words.pre_tokenize_str(text))]
    vocabulary = {word: i for i, word in enumerate(dict.fromkeys(found))}
    inner = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    inner.pre_tokenizer = words
    inner.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", [("[CLS]", 1), ("[SEP]", 2)]
    )
    return PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="[SEP]", **SPECIAL)


def config_of(shape, size, most_layers=None):
    kind, *sizes, rest = SHAPES[shape]
    vocabulary, width, inner, layers, heads = sizes if size == "full" else SMALL
    layers = min(layers, most_layers or layers)
    config = architecture("tiny") if kind == "deberta-v2" else AutoConfig.for_model(kind, **rest)
    config.update({"vocab_size": vocabulary, "hidden_size": width})
    config.update({"num_hidden_layers": layers, "num_attention_heads": heads})
    if kind == "t5":
        config.update({"d_ff": inner, "d_kv": width // heads, "num_decoder_layers": layers})
    elif kind == "qwen3":
        config.update({"intermediate_size": inner, "layer_types": ["full_attention"] * layers})
        config.update({"head_dim": width // heads, "num_key_value_heads": max(heads // 4, 1)})
        config.initializer_range = width**-0.5
    else:
        config.update({"hidden_dim" if kind == "distilbert" else "intermediate_size": inner})
        config.initializer_range = width**-0.5  # or attention would be nearly uniform
    return config


def shallow_model(shape, size):
    """A random model of `DISTINCT_LAYERS`. It is made on the device, which is far quicker."""
    config = config_of(shape, size, DISTINCT_LAYERS)
    kind = WITH_A_HEAD.get(config.model_type, AutoModel)
    torch.manual_seed(0)
    with DEVICE:
        return kind.from_config(config)


@torch.no_grad()
def teach_to_answer(model):
    """Make a random T5 say yes or no and then stop, by two channels that no layer writes to."""
    answers, config = tokenizer().convert_tokens_to_ids(list(ANSWERS)), model.config
    for name, weight in model.decoder.named_parameters():
        if name.endswith((".o.weight", ".wo.weight")):
            weight[:2] = 0
    read, loud = model.shared.weight, config.d_model**0.5
    said = torch.randn_like(read) / loud
    read[:, :2] = said[:, :2] = 0
    read[config.decoder_start_token_id, 0] = loud
    said[config.eos_token_id, 1] = 100
    for answer in answers:
        read[answer, 1], said[answer, 0] = loud, 100
    model.lm_head.weight = torch.nn.Parameter(said)


def write_checkpoint(folder, shape, size):
    """Layers past the distinct ones repeat the last, so that a model of 11 GB is a file of 2.

    Each layer gets its own copy when the model moves to a GPU.
    """
    model, config = shallow_model(shape, size), config_of(shape, size)
    if config.model_type == "t5":
        teach_to_answer(model)
    is_causal = config.model_type == "qwen3"
    config.dtype = torch.bfloat16 if is_causal else torch.float32  # as the real ones are saved
    weights = model.to(config.dtype).cpu().state_dict()
    stack = "layers" if is_causal else architecture_of(bare_encoder(model)).layers
    last = re.compile(rf"(?<=\b{stack}\.){DISTINCT_LAYERS - 1}\b")
    for name in list(filter(last.search, weights)):
        for layer in range(DISTINCT_LAYERS, config.num_hidden_layers):
            weights[last.sub(str(layer), name)] = weights[name]
    torch.save(weights, folder / "pytorch_model.bin")
    config.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def paper_system(name, checkpoint, device="auto", precision="auto", **settings):
    """A system in its `paper` settings, but for two epochs. Dotted `settings` go into its block."""
    family = name.partition("_")[0]
    own = {}
    if family in ("dynaord", "rival", "flan", "smollm"):
        own["encoder.layers"] = AutoConfig.from_pretrained(checkpoint).num_hidden_layers
    if family in ("dxa", "ser"):
        own["thaw_every"] = 1
    if family == "dxa":
        own["pretraining.epochs"] = 1
    if family == "ser":  # so that it needs no WordNet
        stories = [*sample("train").stories, *sample("dev").stories, *PROBES]
        write_json(paths.SYNONYMS, {story.homonym: list(ANSWERS) * 2 for story in stories})
    if family == "smollm":
        own["prompt"] = PROMPT
    if family == "judge":
        own["prompts"] = [PROMPT]
    elif family != "naive":
        own["training.epochs"] = 2
    return make_system(name, checkpoint, "paper", precision, device, **own | settings)


def train(system, rows, dev):
    """Take a system through its phases, as the pipeline does. Returns the last one's record."""
    if isinstance(system, Dxa):
        pairs = [(story.judged_meaning, story.context) for story in dev.stories]
        system.pretrain(pairs, pairs)
        system.artifacts.pretrained.mkdir(parents=True, exist_ok=True)
        system.save(system.artifacts.pretrained)
    return system.fit(rows, dev)


def rows_of_length(count, tokens):
    """The sample's rows over and over, each padded to `tokens` as DynaOrd reads it."""
    rows, stories = sample("train"), []
    for i, story in enumerate(islice(cycle(rows.stories), count)):
        # The number keeps a story that comes again from joining its first contest.
        story = replace(story, precontext=f"{i // len(rows.stories)} {story.precontext}")
        short = tokens - len(tokenizer()(template(story)).input_ids)
        stories.append(replace(story, precontext="the " * short + story.precontext))
    return Labelled(stories, list(islice(cycle(rows.labels), count)))
