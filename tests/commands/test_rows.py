"""`add`, `combine`, seeds and `remove`, through the pipeline."""

import hashlib
import json
import re

import ambistory
import numpy as np
import pandas as pd
import pytest

from stages.core.manifest import MANIFEST
from tests.support import ROOT, ratings_in, sample_rows
from tests.workspaces import Workspace, stages_run

NOTE = "<b>Theirs</b> | =1"


@pytest.fixture(scope="module")
def grown(quick_finished, tmp_path_factory):
    """A fresh clone, with imported rows and ensembles of every kind."""
    folder = tmp_path_factory.mktemp("grown")
    clone = quick_finished.clone(folder / "clone")
    for split in ("dev", "test"):
        rows = {i: round(row["average"]) for i, row in sample_rows(split).items()}
        (folder / f"{split}.csv").write_text(
            "id;pred\n" + "".join(f"{i};{p}\n" for i, p in reversed(rows.items()))
        )
    dev, test = ("--dev", folder / "dev.csv"), ("--test", folder / "test.csv")
    clone.run("ambistory", "add", "theirs", *dev, *test, "--note", NOTE)
    clone.run("ambistory", "add", "late", *test)
    clone.run("ambistory", "combine", "mix", "noisy", "theirs", "--weights", "1,3", "--calibrate")
    clone.run("ambistory", "combine", "fitted", "mix_calibrated", "theirs", "--weights", "fit")
    clone.ran = stages_run(clone.run("ambistory", "update"))
    clone.commit()
    return clone


def ratings(workspace, row, split):
    return np.array(ratings_in(workspace.text(f"reports/predictions/{row}/{split}.jsonl")))


def test_ensembles_of_committed_predictions_train_nothing(grown):
    assert not [name for name in grown.ran if name.startswith(("train", "predict"))]
    for split in ("dev", "test"):
        expected = 0.25 * ratings(grown, "noisy", split) + 0.75 * ratings(grown, "theirs", split)
        assert ratings(grown, "mix", split) == pytest.approx(expected, abs=1e-6)
    weights = grown.json("reports/runs/fitted/run.json")["weights"]
    for split, same in (("test", True), ("dev", False)):  # dev is cross-validated
        mean = sum(weight * ratings(grown, row, split) for row, weight in weights.items())
        assert np.allclose(ratings(grown, "fitted", split), mean, atol=1e-6) == same


def test_every_kind_of_row_reaches_every_page(grown, tmp_path):
    clone = grown.clone(tmp_path / "clone")
    assert set(stages_run(clone.run("ambistory", "update"))) == {"fetch", "prepare", "report"}
    assert clone.git("status", "--porcelain") == ""
    new = {"theirs", "late", "mix", "mix_calibrated", "fitted"}
    ranked, apart = clone.text("reports/summary.md").split("ranked apart")
    assert re.findall(r"^\| (\w+) \| –", apart, re.MULTILINE) == ["late"]
    assert r"&lt;b&gt;Theirs&lt;/b&gt; \| =1" in ranked
    assert ">late</a> leads" not in clone.text("reports/index.html")
    assert new <= set(re.findall("<option>(.*?)<", clone.text("reports/explorer.html")))
    found = json.loads(clone.run("ambistory", "changes", "--base", "HEAD~", "--json").stdout)
    assert {change["name"] for change in found["changes"] if change["verdict"] == "new"} == new
    board = ambistory.Workspace(clone.root).leaderboard().set_index("system")
    assert (board.index[-1], board["kind"]["mix"], set(board["stale"])) == (
        "late",
        "combined",
        {""},
    )
    assert (
        board["test_combined"]["mix"] == clone.json("reports/metrics/mix.json")["test"]["combined"]
    )


def test_an_export_of_chosen_rows(grown, tmp_path):
    options = ("--systems", "theirs,late", "--split", "test", "--baseline", "noisy")
    grown.run("ambistory", "export", tmp_path, *options)
    table = (tmp_path / "leaderboard.tex").read_text()
    combined = grown.json("reports/metrics/theirs.json")["test"]["combined"]
    assert rf"\textbf{{{combined:.3f}}}\rlap{{$^{{*" in table
    assert "Holm's correction for 2 comparisons" in table
    assert table.count(r"\textbf") == 3  # not the row that has only test, although it ties
    stems = {path.stem.partition("_")[0] for path in (tmp_path / "figures").iterdir()}
    assert stems == {"leaderboard", "theirs", "late", "noisy"}
    assert "dev_" not in (tmp_path / "leaderboard.csv").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("add short --dev data/sample/train.json", "name the field to score"),
        ("add ../x --test data/imported/late/test.jsonl", "only letters"),
        ("add noisy --test data/imported/late/test.jsonl", "two rows are named noisy"),
        ("add theirs --dev reports/predictions/noisy/dev.jsonl", "already has other dev"),
        ("combine x noisy nobody", "no row 'nobody'"),
        ("combine x noisy late --weights fit", "test predictions only"),
        ("combine x noisy late --calibrate", "test predictions only"),
        ("combine x noisy theirs --weights 1", "2 numbers"),
        ("remove noisy", "still used by mix"),
        ("remove mix", "still used by fitted"),
        ("rate data/sample/dev.json --system theirs", "no model to rate with"),
    ],
)
def test_a_refusal_changes_nothing(grown, command, message):
    assert message in grown.refusal(*command.split())
    assert grown.git("status", "--porcelain") == ""


def test_removed_rows_leave_nothing_behind(grown, quick_finished, tmp_path):
    workspace = grown.copy(tmp_path / "workspace")
    for row in ("fitted", "mix_calibrated", "mix", "late", "theirs"):
        workspace.run("ambistory", "remove", row)
    workspace.run("ambistory", "update")
    workspace.commit()
    assert workspace.git("diff", "HEAD~2", "--name-only", "--", "reports", "data") == ""
    assert workspace.params() == quick_finished.params()


def test_dynaord_can_be_dropped(workspace):
    (workspace / "reports/sweeps/huber-seed42").mkdir()
    (workspace / "reports/sweeps/huber-seed42/settings.json").touch()
    before = workspace.text("params.yaml")
    workspace.run("ambistory", "remove", "dynaord")
    assert stages_run(workspace.run("dvc", "repro")) == ["report"]
    assert not [
        path for path in (workspace / "reports").rglob("*") if re.search("dynaord|huber", path.name)
    ]
    assert "dynaord" not in workspace.text("reports/summary.md")
    assert set(workspace.text("params.yaml").splitlines()) - set(before.splitlines()) <= {
        "calibrated: []",
        "  dynaord: []",
    }


def fitted(workspace, seeds):
    """The seeds that are trained once these are asked for."""
    workspace.set(**{"systems.noisy.seeds": seeds})
    done = workspace.run("dvc", "repro", "score_dev@noisy")
    return re.findall(r"fitting seed (\d+)", done.stdout)


def test_only_new_seeds_train_and_verdicts_cover_them(quick):
    assert fitted(quick, [42, 43]) == ["43"]
    assert fitted(quick, [42, 43, 44]) == ["44"]
    quick.run("dvc", "repro")
    study = ambistory.Workspace(quick.root)
    runs = [study.predictions("noisy", seed=seed, allow_stale=True) for seed in (42, 43, 44)]
    scores = [ambistory.evaluate(run, quick / "data/raw/dev.json").combined for run in runs]
    mean, sd = f"{np.mean(scores):.3f}", f"{np.std(scores, ddof=1):.3f}"
    assert f"**{mean}** ± {sd}" in quick.text("reports/summary.md")
    assert f">{mean} ± {sd}<" in quick.text("reports/index.html")
    assert quick.json("reports/metrics/noisy.json")["dev"]["combined"] == scores[0]

    # One interval everywhere, which the two further seeds of one side leave alone.
    rows = ("noisy_calibrated", "noisy")
    named = json.loads(quick.run("ambistory", "compare", *rows, "--split", "test", "--json").stdout)
    files = (quick / f"reports/predictions/{row}/test.jsonl" for row in rows)
    of_files = ambistory.compare(*files, quick / "data/raw/test.json")
    quick.run("ambistory", "export", "paper", "--systems", "noisy", "--baseline", rows[0])
    line = pd.read_csv(quick / "paper/leaderboard.csv").set_index("system").loc["noisy"]
    exported = (line["test_difference_low"], line["test_difference_high"])
    assert (named["low"], named["high"]) == (of_files.low, of_files.high) == pytest.approx(exported)
    assert (named["scope"], named["seed_sd"]) == ("at one seed", pytest.approx(line["test_sd"]))
    table = quick.text("paper/leaderboard.tex")
    assert re.search(rf"{mean}.*\\pm\$\{sd[1:]}", table)
    assert "sd of 3 seeds" in table
    assert "at one seed" in table
    quick.commit()
    quick.set(**{"systems.noisy.noise": 0.2})
    assert fitted(quick, [42, 43, 44]) == ["42", "43", "44"]
    found = json.loads(quick.run("ambistory", "changes", "--json").stdout)["changes"][0]
    assert found["scope"] == "over 3 seeds"
    assert found["notes"][0] == f"before, {mean} ± {sd} at seeds 42, 43, 44"
    assert found["before"] == pytest.approx(np.mean(scores))


def test_seeds_that_the_cache_lacks_are_trained_again(quick, tmp_path):
    scores = "reports/runs/noisy/dev.seeds.json"
    assert fitted(quick, [42, 43]) == ["43"]
    quick.commit()
    clone = quick.clone(tmp_path / "clone")
    assert fitted(clone, [42, 43]) == ["42", "43"]
    assert clone.json(scores) == quick.json(scores)

    # The cache lists the folder, but has lost one of its files.
    md5 = hashlib.md5((clone / "data/seeds/noisy/43" / MANIFEST).read_bytes()).hexdigest()
    (clone / f".dvc/cache/files/md5/{md5[:2]}/{md5[2:]}").unlink()
    assert fitted(clone, [42, 43, 44]) == ["43", "44"]


@pytest.mark.slow
def test_gpt4o_with_rival_on_a_fresh_clone(shared, tmp_path):
    clone, theirs = Workspace(ROOT).clone(tmp_path / "clone"), shared / "predictions/outside/gpt4o"
    # Or `update` would train for hours.
    assert clone.run("ambistory", "status").stdout == "Nothing is stale.\n"
    corpus = {"AMBISTORY_DATA": str(shared / "ambistory")}
    clone.run(
        "ambistory",
        "add",
        "gpt4o",
        "--dev",
        theirs / "dev.jsonl",
        "--test",
        theirs / "test.jsonl",
        **corpus,
    )
    clone.run("ambistory", "combine", "both", "rival", "gpt4o")
    ran = {
        name.partition("_")[0] for name in stages_run(clone.run("ambistory", "update", **corpus))
    }
    assert ran >= {"import", "combine", "report"}
    assert not ran & {"freeze", "pretrain", "train", "predict"}
    found = clone.json("reports/metrics/both.json")["dev"]["combined"]
    assert found == pytest.approx(0.861, abs=0.005)  # it moves a little whenever rival is retrained
