import json
import statistics

import pytest
import torch

from stages.bench import workload
from stages.bench.timing import paper_config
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


def test_the_command_reports_its_ratios(cli):
    result = json.loads(cli("bench", "--size", "tiny", "--precision", "fp32", "--json").out)
    train = {name: rate["median"] for name, rate in result["train"].items()}
    assert result["train_vs_authors"] == train["ours"] / train["authors"]
    assert result["train_vs_stock"] == train["ours"] / train["stock"]
    assert min(result["predict_vs_stock"], result["share_of_matmul"]) > 0
