import json
import statistics
import sys
import threading
from importlib.util import find_spec

import pytest
import torch

from stages.bench import causal_workload, llama_cpp, workload
from stages.bench.causal import StockCausal, speed_up, training_job
from stages.bench.commands import on_files, write_inputs
from stages.bench.concurrency import measure_requests, time_requests
from stages.bench.stub import chat_stub, completion
from stages.bench.timing import paper_config, ratios
from stages.bench.ways import OpenVino, Ours, Stock
from stages.core.stories import Labelled
from stages.inputs.corpus import read_corpus
from stages.nn.runtime import choose_runtime
from stages.nn.trees import tree
from stages.systems.causal import Causal
from tests.support import RELEASED, missing

pytestmark = pytest.mark.slow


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


@pytest.fixture
def causal_ways(tmp_path):
    """Ours and the stock one, on the same tiny model."""
    causal_workload.write_checkpoint(tmp_path, "tiny", torch.float32)
    config = causal_workload.settings(tmp_path, "tiny", choose_runtime("cpu", "fp32"))
    config.training.learning_rate = 0.01
    return Causal("ours", config), StockCausal("stock", config)


def test_both_causal_ways_train_and_predict_alike(causal_ways):
    (ours, stock), rows = causal_ways, causal_workload.rows(0)
    ids = [ours.tokens(story).ids for story in rows.stories[:6]]
    assert round(statistics.mean(map(len, ids))) == 125
    assert round(tree(ids, most_nodes=0).ids.numel() / 6) == 56
    untrained = ours.predict(rows.stories)
    for system in causal_ways:
        torch.manual_seed(0)
        training_job(system)(rows)
    stock.merge_adapters()
    assert stock.predict(rows.stories) == pytest.approx(ours.predict(rows.stories), abs=1e-3)
    assert stock.predict(rows.stories) != pytest.approx(untrained, abs=1e-2)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_llama_cpp_runs_the_same_model(precision, causal_ways, tmp_path):
    if not llama_cpp.is_installed():
        missing("llama.cpp's llama-server on PATH")
    encoder = causal_ways[0].encoder
    rows = [causal_ways[0].tokens(story) for story in causal_workload.rows(0).stories[:2]]
    model = llama_cpp.write_gguf(tmp_path / "model.gguf", str(tmp_path), precision)
    with llama_cpp.serving(model, precision) as server:
        _, theirs = (server.next_tokens(row.ids) for row in rows)  # the second uses its cache
    words = encoder.layers.model.get_input_embeddings().weight
    ours = (words @ encoder(rows)[1][-1]).log_softmax(0)[list(theirs)].tolist()
    assert list(theirs.values()) == pytest.approx(ours, abs=1e-4 if precision == "fp32" else 1e-2)


def test_the_command_times_both_causal_jobs(cli):
    result = json.loads(cli("bench", "--causal", "--size", "tiny", "--device", "cpu", "--json").out)
    compared = [(ratio["job"], ratio["peer"]) for ratio in result["comparisons"]]
    peers = [("predict", "llama.cpp")] if llama_cpp.is_installed() else []
    assert compared == [("train", "stock"), ("predict", "stock"), *peers]
    assert speed_up([2, 30, 8], [1, 10, 1]) == 3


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
