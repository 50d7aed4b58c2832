"""Our layers against stock transformers and peft, on two layers of each `paper` checkpoint."""

import copy
from typing import get_args

import pytest
import torch

from stages.nn.causal import CausalLayers
from stages.nn.causal_parts import add_causal_adapters
from stages.nn.encoder import Encoder
from stages.nn.fast.decoder import FirstStep
from stages.nn.lora import LoraConfig, Target, adapt, add_adapters
from stages.nn.packed import Packed
from stages.nn.runtime import Runtime
from stages.nn.states import Tokens
from stages.systems.flan import CROSS_ATTENTION
from tests.gpu.paper import DEVICE, DISTINCT_LAYERS, SIZE, shallow_model
from tests.networks import random_rows, stir

LORA = LoraConfig(rank=16, alpha=64, dropout=0.0, targets=list(get_args(Target)))
FP32 = Runtime(DEVICE, "fp32")
LENGTHS = [7, 1, 154, 64]
FP32_ERROR = 1e-3
TIMES_STOCKS_ERROR = 4  # in 16 bits, where stock's own autocast is the yardstick


def stock_outputs(model, runtime, rows, ids, mask):
    """Each token's final state, or T5's logits for the first token of its reply."""
    inputs = {"input_ids": ids.to(DEVICE), "attention_mask": mask.to(DEVICE)}
    with runtime.autocast():
        if model.config.model_type == "t5":
            start = torch.zeros(len(rows), 1, dtype=torch.long, device=DEVICE)
            return model(**inputs, decoder_input_ids=start).logits[:, 0].float()
        states = model(**inputs).last_hidden_state.float()
    return torch.cat([own[: len(row)] for own, row in zip(states, rows, strict=True)])


def our_outputs(model, runtime, rows, *padded):
    if model.config.model_type != "t5":
        return torch.cat(list(Encoder(model, runtime).eval()(rows)))
    packed = Packed(rows, DEVICE)
    states = Encoder(model.encoder, runtime).eval().states(packed)
    return model.lm_head(FirstStep(model, runtime).eval()(states, packed))


def computed(way, model, runtime, batch):
    """By a copy of the model: its outputs in training, those in prediction, and the gradients."""
    model = copy.deepcopy(model)
    outputs = way(model, runtime, *batch)
    direction = torch.randn(outputs.shape, generator=torch.Generator().manual_seed(0))
    (outputs * direction.to(DEVICE)).sum().backward()
    gradients = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
    with torch.no_grad():
        predicted = way(model, runtime, *batch)
    return {"training": outputs.detach(), "prediction": predicted}, gradients


def worst_error(found, expected):
    """The largest relative error of any tensor. One that is nearly 0 counts by the others' size."""
    assert found.keys() == expected.keys()
    sizes = torch.stack([tensor.norm() for tensor in expected.values()])
    errors = torch.stack([(found[name] - tensor).norm() for name, tensor in expected.items()])
    return (errors / sizes.clamp(min=sizes.median() / 10)).max().item()


def assert_as_exact_as_stock(shape, way, model, runtime, batch, record_property):
    exact = computed(stock_outputs, model, FP32, batch)
    ours = list(map(worst_error, computed(way, model, runtime, batch), exact))
    stock = [0.0, 0.0]
    if runtime != FP32:
        stock = list(map(worst_error, computed(stock_outputs, model, runtime, batch), exact))
    record_property(
        "figure",
        f"error   {shape:17} {runtime.precision}: outputs {ours[0]:.1e}, gradients {ours[1]:.1e}"
        + (f"; stock's {stock[0]:.1e}, {stock[1]:.1e}" if runtime != FP32 else ""),
    )
    assert len(exact[1]) >= 16
    for error, stocks_error in zip(ours, stock, strict=True):
        assert error < FP32_ERROR + TIMES_STOCKS_ERROR * stocks_error


@pytest.mark.parametrize("bits", [32, 16])
@pytest.mark.parametrize(
    ("shape", "training"),
    [
        ("deberta-large", "adapters"),
        ("flan-t5-xl", "adapters"),
        ("deberta-base", "all"),
        ("bert", "all"),
        ("distilbert", "all"),
        ("minilm", "all"),
        ("roberta-large", "all"),
        ("mpnet", "all"),
    ],
)
def test_outputs_and_gradients_equal_stocks(shape, training, bits, record_property):
    model, half = shallow_model(shape, SIZE), "fp16"
    if model.config.model_type == "t5":
        layers = range(DISTINCT_LAYERS)
        adapt(model.decoder, LORA, [f"block.{i}.{p}" for i in layers for p in CROSS_ATTENTION])
        add_adapters(model.encoder, LORA, 0)
        half = "bf16"
    elif training == "adapters":
        add_adapters(model, LORA, 0)
    runtime = FP32 if bits == 32 else Runtime(DEVICE, half)
    batch = random_rows(LENGTHS)
    assert_as_exact_as_stock(shape, our_outputs, stir(model), runtime, batch, record_property)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_causal_models_prefix_tree_equals_stock_on_separate_rows(precision, record_property):
    model = shallow_model("qwen3-8b", SIZE).model
    add_causal_adapters(model, LORA, 0)
    _, ids, mask = random_rows([60, 45, 52])
    ids[:, :40] = ids[0, :40]
    rows = [Tokens.of(row[real.bool()].tolist()) for row, real in zip(ids, mask, strict=True)]

    def as_a_tree(model, runtime, rows, *padded):
        layers, packed = CausalLayers(model, runtime, 0), Packed(rows, DEVICE)
        assert layers.most_nodes
        words = model.get_input_embeddings()(packed.ids).float()
        return layers(layers.embed(words, packed), packed, slice(None))[: packed.total]

    runtime, batch = Runtime(DEVICE, precision), (rows, ids, mask)
    assert_as_exact_as_stock("qwen3-8b", as_a_tree, stir(model), runtime, batch, record_property)
