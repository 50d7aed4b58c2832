"""The fast path against stock transformers and peft. A breaking upgrade fails here."""

import copy

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, BertConfig, DistilBertConfig, RobertaConfig

from stages.bench.workload import architecture
from stages.core.errors import UserError
from stages.nn.checkpoints import load_encoder
from stages.nn.lora import MODULES, LoraConfig, add_adapters
from stages.nn.packed import PackedLayers, dropout

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 2000}
MODELS = {
    "deberta": lambda: AutoModel.from_config(architecture("tiny")),
    "bert": lambda: AutoModel.from_config(BertConfig(**SMALL, intermediate_size=64)),
    "roberta": lambda: AutoModel.from_config(RobertaConfig(**SMALL, intermediate_size=64)),
    "pretrained": lambda: load_encoder("cross-encoder/nli-deberta-v3-xsmall", layers=3),
}
LENGTHS = [7, 1, 300, 64, 129]  # past 128, distances share log-spaced buckets


@pytest.mark.parametrize("padded", [False, True], ids=["by row", "padded as on a GPU"])
@pytest.mark.parametrize("kind", MODELS)
def test_outputs_and_gradients_equal_the_stock_models(kind, padded, monkeypatch):
    monkeypatch.setattr(PackedLayers, "_pads_attention", lambda self: padded)
    torch.manual_seed(0)
    stock = MODELS[kind]()
    add_adapters(stock, LoraConfig(rank=4, alpha=8, dropout=0.1, targets=list(MODULES)), 0)
    for name, parameter in stock.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.05)
        elif kind != "pretrained" and parameter.ndim == 2:
            torch.nn.init.normal_(parameter, std=0.2)  # or attention would be nearly uniform
    stock.eval()
    ours = PackedLayers(copy.deepcopy(stock), torch.float32).eval()
    rows = [torch.randint(5, 2000, (length,)) for length in LENGTHS]
    ids = pad_sequence(rows, True, stock.config.pad_token_id)
    mask = ids != stock.config.pad_token_id

    def run():
        embedded = ours.embed([row.tolist() for row in rows], [[0] * n for n in LENGTHS])
        return ours(embedded, LENGTHS, slice(None))

    expected, found = stock(ids, attention_mask=mask.long()).last_hidden_state[mask], run()
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
    with torch.no_grad():
        torch.testing.assert_close(run(), expected, atol=1e-3, rtol=0)
    assert ours.merged

    direction = torch.randn_like(expected)
    (expected * direction).sum().backward()
    (found * direction).sum().backward()
    pairs = zip(stock.parameters(), ours.model.parameters(), strict=True)
    gradients = [(theirs.grad, mine.grad) for theirs, mine in pairs if theirs.requires_grad]
    assert len(gradients) == 12 * stock.config.num_hidden_layers
    for theirs, mine in gradients:
        assert (mine - theirs).abs().max() < 1e-3 * theirs.abs().max()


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


def test_another_architecture_is_refused():
    model = AutoModel.from_config(DistilBertConfig(dim=8, n_heads=1, n_layers=1, vocab_size=9))
    with pytest.raises(UserError, match="not a DeBERTa-v3, BERT or RoBERTa"):
        PackedLayers(model, torch.float32)
