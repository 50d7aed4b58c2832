import json
import statistics
import sys
import threading
from importlib.util import find_spec

import pytest
import torch

from stages.bench import workload
from stages.bench.commands import on_files, write_inputs
from stages.bench.concurrency import measure_requests, time_requests
from stages.bench.stub import chat_stub, completion
from stages.bench.timing import paper_config, ratios
from stages.bench.ways import OpenVino, Ours, Stock
from stages.core.stories import Labelled
from stages.inputs.corpus import read_corpus
from stages.nn.runtime import choose_runtime
from tests.support import RELEASED, missing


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


def test_openvino_does_the_same_job_without_its_telemetry(tmp_path):
    if not find_spec("openvino"):
        missing("the openvino extra")
    workload.write_checkpoint(tmp_path, "tiny")
    runtime, rows = choose_runtime("cpu", "fp32"), workload.rows()
    rows = Labelled(rows.stories[:16], rows.labels[:16])
    config = paper_config(tmp_path, "tiny", runtime)
    stock, peer = Stock(config, runtime, False), OpenVino(config, runtime)
    for parameter in stock.trained:
        torch.nn.init.normal_(parameter, std=0.1)
    peer.network.load_state_dict(stock.network.state_dict())
    assert peer.predict(rows) == pytest.approx(stock.predict(rows), abs=1e-3)
    assert peer.compiled
    assert sys.modules["openvino_telemetry"] is None


@pytest.mark.parametrize("concurrency", [1, 16])
def test_the_timed_requests_are_sent_so_many_at_a_time(concurrency):
    together = threading.Barrier(concurrency, timeout=60)
    in_flight, seen_at_once = [], []

    def answer(body, headers):
        question = body["messages"][0]["content"]
        if question.startswith("row"):  # not the one that warms the client up
            in_flight.append(question)
            seen_at_once.append(len(in_flight))
            together.wait()
            in_flight.remove(question)
        return 200, {}, completion({"4": 0.0})

    with chat_stub(answer) as url:
        time_requests(url, concurrency)
    assert (len(seen_at_once), max(seen_at_once)) == (64, concurrency)


def test_the_ratio_of_requests_by_hand(monkeypatch):
    seconds = {1: 18.0, 16: 1.5}
    monkeypatch.setattr(
        "stages.bench.concurrency.time_requests", lambda url, concurrency: seconds[concurrency]
    )
    assert measure_requests() == {
        "rows": 64,
        "delay": 0.25,
        "seconds_at_1": 18,
        "seconds_at_16": 1.5,
        "concurrent_vs_serial": 12,
    }


def test_commands_and_their_api_twins_are_timed_on_valid_files(tmp_path):
    timings = list(on_files(tmp_path, RELEASED / "models/constant", ["the sample"]))
    pairs = ["rate", "Model.rate", "score", "evaluate()", "compare", "compare()"]
    assert [timing["what"] for timing in timings] == ["validate", *pairs]
    stories = read_corpus(write_inputs(tmp_path, 840)[0]).stories
    assert len(set(stories)) == 840


def test_the_command_times_every_way(cli, monkeypatch):
    monkeypatch.setattr("stages.bench.timing.find_spec", lambda name: None)
    result = json.loads(cli("bench", "--size", "tiny", "--precision", "fp32", "--json").out)
    assert list(result["train"]) == [
        "authors",
        "stock",
        "ours",
        "ours_cached",
        "stock_dropout",
        "ours_dropout",
    ]
    assert list(result["predict"]) == ["stock", "ours"]
    assert {"train_vs_authors", "train_vs_stock", "predict_vs_stock", "share_of_matmul"} <= {
        *result
    }


def test_the_ratios_by_hand():
    rates = {
        ("train", "authors"): [1, 2, 9],
        ("train", "stock"): [4, 4, 4],
        ("train", "ours"): [12, 10, 1],
        ("train", "stock_dropout"): [2, 2, 2],
        ("train", "ours_dropout"): [7, 7, 7],
        ("predict", "openvino"): [24, 24, 24],
        ("predict", "stock"): [20, 20, 20],
        ("predict", "ours"): [30, 30, 90],
    }
    assert ratios(rates, flops_per_row=3e9, matmul=[50e9, 40e9, 60e9]) == {
        "matmul_gflops": 50,
        "train_vs_authors": 5,
        "train_vs_stock": 2.5,
        "train_vs_stock_dropout": 3.5,
        "predict_vs_stock": 1.5,
        "predict_vs_openvino": 1.25,
        "share_of_matmul": 0.6,
    }
