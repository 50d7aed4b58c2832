"""The encoder against stock transformers and peft. A breaking upgrade fails here."""

import copy
from typing import get_args

import pytest
import torch
from torch.autograd.graph import saved_tensors_hooks
from torch.utils._python_dispatch import TorchDispatchMode

from stages.core.errors import UserError
from stages.nn.architectures import architecture_of
from stages.nn.checkpoints import bare_encoder, load_encoder
from stages.nn.encoder import Encoder
from stages.nn.fast import linear
from stages.nn.fast.attention import Attention, Heads
from stages.nn.fast.decoder import FirstStep
from stages.nn.fast.dropout import dropout
from stages.nn.lora import LoraConfig, Target, adapt, add_adapters
from stages.nn.packed import Packed
from stages.nn.runtime import Runtime
from stages.nn.stock import StockLayers
from stages.nn.thawing import encoder_from_top
from tests.checkpoints import random_model
from tests.networks import random_rows, stir

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
FP32 = Runtime(CPU, "fp32")
LORA = LoraConfig(rank=4, alpha=8, dropout=0.1, targets=list(get_args(Target)))
PACKED = [
    "deberta",
    "bert",
    "roberta",
    "electra",
    "distilbert",
    "mpnet",
    "modernbert",
    "t5",
    "flan",
]
STOCK = ["deberta with a convolution", "narrow electra"]


def encoder_of(kind):
    if kind == "pretrained":
        return load_encoder("cross-encoder/nli-deberta-v3-xsmall", layers=3)
    return bare_encoder(random_model(kind))


def assert_same_gradients(stock, ours, expected, found):
    direction = torch.randn_like(expected)
    (expected * direction).sum().backward()
    (found * direction).sum().backward()
    pairs = zip(stock.named_parameters(), ours.parameters(), strict=True)
    gradients = [(n, p.grad, mine.grad) for (n, p), mine in pairs if p.grad is not None]
    assert len(gradients) >= 16
    for name, theirs, mine in gradients:
        assert (mine - theirs).abs().max() < 1e-3 * theirs.abs().max() + 1e-4, name


@pytest.mark.parametrize("training", ["adapters", "every weight"])
@pytest.mark.parametrize("kind", [*PACKED, *STOCK, "pretrained"])
def test_outputs_and_gradients_equal_the_stock_models(kind, training):
    stock = encoder_of(kind)
    if training == "adapters":
        add_adapters(stock, LORA, 0)
    ours = Encoder(copy.deepcopy(stir(stock)), FP32).eval()
    assert isinstance(ours.layers, StockLayers) == (kind in STOCK)
    rows, ids, mask = random_rows()
    expected = stock(ids, attention_mask=mask).last_hidden_state[mask.bool()]
    found = torch.cat(list(ours(rows)))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
    with torch.no_grad():
        torch.testing.assert_close(torch.cat(list(ours(rows))), expected, atol=1e-3, rtol=0)
    assert_same_gradients(stock, ours.layers.model, expected, found)


@pytest.mark.parametrize("kind", [*PACKED, STOCK[0]])
def test_pooling_above_frozen_layers_equals_the_means_of_all_states(kind):
    stock = encoder_of(kind)
    add_adapters(stock, LORA, 1)
    ours = Encoder(copy.deepcopy(stir(stock)), FP32, frozen=1).eval()
    rows, ids, mask = random_rows([9, 30])
    states = stock(ids, attention_mask=mask).last_hidden_state
    parts = [[[0], [2, 3, 8]], [[29], [3, 4]]]
    expected = torch.stack([states[i, part].mean(0) for i in (0, 1) for part in parts[i]])
    found = ours.pooled(rows, parts).flatten(0, 1)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    assert_same_gradients(stock, ours.layers.model, expected, found)


@pytest.fixture
def fused(monkeypatch):
    """The code for CUDA, on the CPU. tests/gpu holds it to stock on the `paper` checkpoints."""
    monkeypatch.setattr("stages.nn.fast.layers.fuses", lambda _: True)


@pytest.mark.parametrize("kind", ["deberta", "electra", "modernbert", "t5"])
def test_the_fused_layers_pool_above_frozen_ones_as_stock_does(kind, fused):
    test_pooling_above_frozen_layers_equals_the_means_of_all_states(kind)


@pytest.mark.parametrize("kind", ["deberta", "modernbert"])
def test_the_fused_layers_equal_stock_with_only_some_projections_adapted(kind, fused, monkeypatch):
    monkeypatch.setattr(LORA, "targets", ["query", "value", "feed_forward"])
    test_outputs_and_gradients_equal_the_stock_models(kind, "adapters")


@pytest.mark.parametrize("training", ["adapters", "every weight"])
@pytest.mark.parametrize("path", ["plain", "fused"])
@pytest.mark.parametrize("kind", ["deberta", "mpnet", "modernbert", "flan", "narrow electra"])
def test_checkpointing_keeps_less_and_changes_no_gradient(kind, path, training, request):
    if path == "fused":
        request.getfixturevalue("fused")
    model = encoder_of(kind)
    if training == "adapters":
        add_adapters(model, LORA, 0)
    encoder, rows = Encoder(stir(model), FP32, dropout=0.1).train(), random_rows([9, 30])[0]

    def kept_and_gradients(enabled):
        encoder.layers.set_checkpointing(enabled)
        torch.manual_seed(0)
        sizes = []
        with saved_tensors_hooks(lambda x: sizes.append(x.numel()) or x, lambda x: x):
            states = torch.cat(list(encoder(rows)))
        encoder.zero_grad()
        (states * torch.randn_like(states)).sum().backward()
        return sum(sizes), [p.grad for p in encoder.parameters() if p.grad is not None]

    (kept, gradients), (kept_now, gradients_now) = map(kept_and_gradients, (False, True))
    assert kept_now < kept / 3
    torch.testing.assert_close(gradients_now, gradients, atol=0, rtol=0)


class AsOnAMac(TorchDispatchMode):
    """New memory holds NaN, and `baddbmm_` multiplies it by a `beta` of 0 and so keeps it."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op is torch.ops.aten.baddbmm_.default and (kwargs or {}).get("beta") == 0:
            return op(args[0].mul_(0), *args[1:], **kwargs | {"beta": 1})
        result = op(*args, **kwargs or {})
        is_new = "empty" in op.__name__ and result.is_floating_point()
        return result.fill_(torch.nan) if is_new else result


@pytest.mark.parametrize("kind", ["bert", "deberta", "t5"])
def test_attention_reads_no_uninitialised_memory(kind):
    encoder, rows = Encoder(encoder_of(kind), FP32), random_rows([3, 9])[0]
    with AsOnAMac():
        states = torch.cat(list(encoder(rows)))
        states.sum().backward()
    gradients = [p.grad for p in encoder.parameters() if p.grad is not None]
    assert all(tensor.isfinite().all() for tensor in (states, *gradients))


def test_plain_products_as_on_a_mac_give_the_same(monkeypatch):
    monkeypatch.setattr(linear, "has_onednn", lambda *_: False)
    test_outputs_and_gradients_equal_the_stock_models("deberta", "adapters")
    test_outputs_and_gradients_equal_the_stock_models("flan", "every weight")


@pytest.mark.parametrize("kind", ["t5", "flan"])
def test_the_one_step_decoder_gives_stock_t5s_logits(kind):
    stock = random_model(kind)
    add_adapters(stock.encoder, LORA, 0)
    paths = [f"block.{i}.layer.1.EncDecAttention.{name}" for i in range(3) for name in "qo"]
    adapt(stock.decoder, LORA, paths)
    model = copy.deepcopy(stir(stock))
    encoder, decoder = Encoder(model.encoder, FP32).eval(), FirstStep(model, FP32).eval()
    rows, ids, mask = random_rows()
    start = torch.zeros(len(rows), 1, dtype=torch.long)
    expected = stock(ids, attention_mask=mask, decoder_input_ids=start).logits[:, 0]
    packed = Packed(rows, CPU)
    found = model.lm_head(decoder(encoder.states(packed), packed))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
    assert_same_gradients(stock, model, expected, found)


def test_attentions_gradients_hold_under_dropout():
    packed = Packed(random_rows([3, 5])[0], CPU)
    shapes = [(packed.size, 4)] * 3 + [(2, 2 * packed.slots, 2)] * 2
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]

    def attend(*inputs):
        torch.manual_seed(0)
        attended = Attention.apply(Heads(packed, 2, 0.7, 0.3), *inputs[:3], None, *inputs[3:])
        return attended[: packed.total]

    assert torch.autograd.gradcheck(attend, inputs)


@pytest.mark.parametrize("change", ["a step", "loading"])
def test_prediction_follows_the_weights(change):
    model = encoder_of("deberta")
    add_adapters(model, LORA, 0)
    encoder, rows = Encoder(stir(model), FP32).eval(), random_rows([9])[0]
    with torch.no_grad():
        (before,) = encoder(rows)
    if change == "loading":
        encoder.load_state_dict(
            {name: 2 * p for name, p in encoder.state_dict().items() if "lora" in name},
            strict=False,
        )
    else:
        encoder.train()(rows)[0][:, 0].sum().backward()
        torch.optim.AdamW(encoder.parameters(), 0.01, fused=True).step()
    with torch.no_grad():
        (after,) = encoder.eval()(rows)
    assert not torch.allclose(after, before, atol=1e-3)
    torch.testing.assert_close(after, encoder(rows)[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", PACKED)
def test_thawing_goes_down_from_the_output(kind):
    """The order is that in which a stock forward pass uses the layers, not that of any names."""
    model, used = encoder_of(kind), []
    for name, module in model.named_modules():
        # MPNet's relative positions serve every layer, and a pooler is never used.
        if not list(module.children()) and "relative" not in name and "pooler" not in name:
            module.register_forward_hook(lambda module, *_: used.extend(module.parameters()))
    model(random_rows([5])[1])
    groups = encoder_from_top(model)
    group_of = {id(parameter): i for i, group in enumerate(groups) for parameter in group}
    assert len(group_of) == sum(map(len, groups)) == len(list(model.parameters()))
    order = [group_of[id(parameter)] for parameter in used]
    assert order == sorted(order, reverse=True)
    assert set(order) == {0, 1, 2, 3}


def test_an_unknown_architecture_runs_but_is_refused_by_name_for_training():
    model = random_model("albert").eval()
    rows, ids, mask = random_rows([4, 9])
    expected = model(ids, attention_mask=mask).last_hidden_state[mask.bool()]
    torch.testing.assert_close(torch.cat(list(Encoder(model, FP32)(rows))), expected)
    with pytest.raises(UserError, match="is a albert model"):
        architecture_of(model)


@pytest.mark.parametrize(
    ("kind", "limit"), [("bert", 512), ("roberta", 510), ("mpnet", 510), ("modernbert", 8192)]
)
def test_the_length_limit_is_the_checkpoints(kind, limit):
    encoder = Encoder(encoder_of(kind), FP32)
    assert (encoder.fitting(100), encoder.fitting(10**6)) == (100, limit)
    assert encoder(random_rows([min(limit, 700)])[0])[0].isfinite().all()


def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed():
    ones = torch.ones(1001, 203, requires_grad=True)
    torch.manual_seed(0)
    dropped = dropout(ones, 0.1)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.1, abs=0.003)
    assert dropped.mean().item() == pytest.approx(1, abs=0.004)
    assert not torch.equal(dropout(ones, 0.1), dropped)
    torch.manual_seed(0)
    assert torch.equal(dropout(ones, 0.1), dropped)
    dropped.sum().backward()
    assert torch.equal(ones.grad, dropped)
