import json
import statistics

import pytest
import torch

from stages.bench import workload
from stages.bench.timing import paper_config, ratios
from stages.bench.ways import Ours, Stock
from stages.nn.runtime import choose_runtime


def test_the_three_ways_do_the_same_job(tmp_path):
    workload.write_checkpoint(tmp_path, "tiny")
    runtime, rows = choose_runtime("cpu", "fp32"), workload.rows()
    config = paper_config(tmp_path, "tiny", runtime, frozen=0)
    ours = Ours(config, rows, tmp_path)
    assert [len(ours.system.tokens(story)) for story in rows.stories] == workload.LENGTHS
    assert statistics.mean(workload.LENGTHS) == 103
    ours.train(rows)
    for authors in (False, True):
        stock = Stock(config, runtime, authors)
        with torch.no_grad():
            for theirs, mine in zip(stock.trained, ours.system.trained.values(), strict=True):
                theirs.copy_(mine)
        stock.encoder.load_state_dict(ours.system.encoder.layers.model.state_dict())
        assert stock.predict(rows) == pytest.approx(ours.predict(rows), abs=1e-4)


def test_the_command_times_every_way(cli):
    result = json.loads(cli("bench", "--size", "tiny", "--precision", "fp32", "--json").out)
    assert list(result["train"]) == ["authors", "stock", "ours", "ours_cached"]
    assert list(result["predict"]) == ["stock", "ours"]
    assert {"train_vs_authors", "train_vs_stock", "predict_vs_stock", "share_of_matmul"} <= {
        *result
    }


def test_the_ratios_by_hand():
    rates = {
        ("train", "authors"): [1, 2, 9],
        ("train", "stock"): [4, 4, 4],
        ("train", "ours"): [12, 10, 1],
        ("predict", "stock"): [20, 20, 20],
        ("predict", "ours"): [30, 30, 90],
    }
    assert ratios(rates, flops_per_row=3e9, matmul=[50e9, 40e9, 60e9]) == {
        "matmul_gflops": 50,
        "train_vs_authors": 5,
        "train_vs_stock": 2.5,
        "predict_vs_stock": 1.5,
        "share_of_matmul": 0.6,
    }
