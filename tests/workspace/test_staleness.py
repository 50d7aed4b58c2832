"""Nothing stale is handed out, and nothing in git is lost."""

import csv
import json
import os
import signal
import subprocess
import zipfile
from functools import partial

import pytest

from tests.services import processes_in, wait_for
from tests.support import ratings_in, sample_rows
from tests.workspaces import stages_run

RATE = ("rate", "data/sample/dev.json", "--system")
OWN_ROWS = "homonym,judged_meaning,sentence,average\nyard,a lawn,A yard.,4\njam,a fix,Some jam.,2\n"


def exported(workspace):
    with (workspace / "paper/leaderboard.csv").open() as file:
        return {row["system"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize("change", ["a setting", "data", "code"])
def test_another_branchs_model_is_refused_until_it_is_mended(quick, change):
    quick.git("switch", "--create", "experiment")
    if change == "a setting":
        quick.set(**{"systems.noisy.noise": 0.9})
    elif change == "data":
        (quick / "mine.csv").write_text(OWN_ROWS)
        quick.set(**{"data.extra_train": ["mine.csv"]})
    else:  # only training differs, so the model's probes cannot tell
        quick.edit("stages/systems/noisy.py", "self.middle = sum", "self.middle = 1 + sum")
    quick.run("dvc", "repro", "score_dev@noisy")
    quick.commit()
    quick.git("switch", "main")
    said = quick.refusal("submit", "--system", "noisy")
    causes = {
        "a setting": "noise was 0.9, and is 0.5",
        "data": "data/prepared/train.parquet has changed",
        "code": "data/models/noisy is not the one that was recorded",
    }
    assert causes[change] in said
    assert not (quick / "submission.zip").exists()
    assert "train_noisy@noisy" not in stages_run(quick.run(*said.split("`")[1].split()))
    assert quick.run("ambistory", *RATE, "noisy").stdout == quick.text(
        "reports/predictions/noisy/dev.jsonl"
    )
    assert quick.git("status", "--porcelain") == ""


def test_after_retraining_on_dev_the_old_map_and_test_score_are_withheld(quick):
    quick.run("ambistory", "export", "paper")
    (quick / "paper/figures/mine.pdf").touch()
    quick.set(seed=7)
    quick.run("dvc", "repro", "score_dev@noisy")
    assert "dvc repro calibrate_dev@noisy" in quick.refusal(
        "submit", "--system", "noisy_calibrated"
    )
    said = quick.run("ambistory", "export", "paper").stderr
    assert "stale: noisy on test, noisy_calibrated on dev, noisy_calibrated on test." in said
    rows = exported(quick)
    assert (
        float(rows["noisy"]["dev_combined"])
        == quick.json("reports/runs/noisy/dev.json")["noisy"]["combined"]
    )
    assert (set(rows), rows["noisy"]["test_combined"]) == ({"noisy", "constant"}, "")
    figures = {path.name for path in (quick / "paper/figures").iterdir()}
    assert "mine.pdf" in figures
    assert not [
        name for name in figures if "calibrated" in name or name == "noisy_within_sd_test.pdf"
    ]


def test_a_model_outlives_an_edit_only_if_it_rates_as_before(quick):
    expected = quick.text("reports/predictions/noisy/dev.jsonl")
    quick.edit("stages/systems/noisy.py", "fitting seed", "training at seed")
    assert quick.run("ambistory", *RATE, "noisy").stdout == expected
    quick.run("ambistory", *RATE, "noisy_calibrated")
    quick.edit("stages/systems/noisy.py", "% 7 / 7", "% 7 / 6")
    assert "the code of the family noisy" in quick.refusal(*RATE, "noisy")


LOOKUP = """
import json
from pathlib import Path
from ..core.params import Strict
from .base import System

class Lookup(System):
    Config = Strict
    def fit(self, train, dev): return {}
    def save(self, folder): pass
    def load(self, folder): pass
    def predict(self, stories):
        table = json.loads(Path("table.json").read_text())
        return [table[story.judged_meaning] for story in stories]

SYSTEM = Lookup
"""


def test_a_family_that_saves_nothing_is_rescored_when_its_input_changes(quick):
    (quick / "stages/systems/lookup.py").write_text(LOOKUP)
    quick.append(
        "dvc.yaml",
        '  train_lookup: {foreach: "${families.lookup}",'
        " do: {<<: *train, deps: [*plan, table.json]}}\n"
        '  record_lookup: {foreach: "${families.lookup}", do: *record}\n',
    )
    quick.set(**{"families.lookup": ["lookup"], "systems.lookup": {"family": "lookup"}})
    for rating in (2, 4):
        table = {row["judged_meaning"]: rating for row in sample_rows("dev").values()}
        (quick / "table.json").write_text(json.dumps(table))
        if rating == 4:
            assert "table.json has changed" in quick.refusal(*RATE, "lookup")
        quick.run("dvc", "repro", "score_dev@lookup")
        assert set(ratings_in(quick.text("reports/predictions/lookup/dev.jsonl"))) == {rating}


def test_an_interrupted_training_on_a_fresh_clone_loses_nothing_in_git(quick, tmp_path):
    quick.set(**{"systems.noisy.wait_for": str(tmp_path / "hold")})
    quick.run("ambistory", "update")
    quick.commit()
    clone = quick.clone(tmp_path / "clone")
    (tmp_path / "hold").mkdir()
    command = ["dvc", "repro", "score_dev@noisy"]
    # A shell starts a background job, as this test may be, with Ctrl-C ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, cwd=clone.root, start_new_session=True, preexec_fn=heed
    ) as running:
        wait_for(lambda: processes_in(clone.root, "stages.train noisy"))
        os.killpg(running.pid, signal.SIGINT)
    assert running.returncode != 0
    assert clone.git("status", "--porcelain") == ""
    assert "stale" not in clone.run("ambistory", "export", "paper", "--systems", "noisy").stderr
    assert exported(clone)["noisy"]["test_combined"]


def test_update_on_a_fresh_clone_runs_only_what_is_stale(quick_finished, tmp_path):
    clone = quick_finished.clone(tmp_path / "clone")
    clone.append("stages/report/templates/summary.md", "A new line.\n")
    clone.append("stages/score.py", "EDITED = True\n")
    ran = {name.partition("_")[0] for name in stages_run(clone.run("ambistory", "update"))}
    assert ran == {"fetch", "prepare", "score", "report"}
    assert clone.text("reports/summary.md").endswith("A new line.\n")
    for page in ("reports/index.html", "reports/explorer.html"):
        assert clone.text(page) == quick_finished.text(page)
    assert "dvc repro score_dev@noisy" in clone.refusal(*RATE, "noisy")

    clone.set(seed=7)
    assert "train_constant@constant" not in stages_run(clone.run("ambistory", "update"))
    assert clone.json("reports/runs/noisy/run.json")["settings"]["seed"] == 7


def test_a_files_name_never_reaches_a_shell(quick):
    name = "$(touch ran).csv"
    (quick / name).write_text(OWN_ROWS)
    quick.set(**{"data.extra_train": [name]})
    for options in (["--single-item", f"extra@{name}"], ["prepare"]):
        assert "avoid" in quick.run("dvc", "repro", *options, ok=False).stderr
    assert not (quick / "ran").exists()


def test_extra_rows_are_tracked_listed_and_get_a_verdict(quick):
    (quick / "my stories.csv").write_text(OWN_ROWS)
    quick.set(**{"data.extra_train": ["my stories.csv"]})
    assert "train_constant@constant" in stages_run(quick.run("dvc", "repro"))
    listed = '<th>my stories.csv<td class="n" data-label="rows">2'
    listed += '<td class="n" data-label="share a homonym with dev or test">1<'
    assert listed in quick.text("reports/index.html")
    found = json.loads(quick.run("ambistory", "changes", "--json").stdout)
    noisy = next(change for change in found["changes"] if change["name"] == "noisy")
    assert (noisy["verdict"], noisy["notes"]) == ("within noise", ["other training data"])
    quick.append("my stories.csv", "yard,b,A yard.,9")
    assert "line 4" in quick.run("dvc", "repro", "prepare", ok=False).stderr


def test_submit_refuses_a_file_that_is_not_the_test_set(quick):
    rows = list(sample_rows("test").values())
    files = {
        "item 1: its homonym is not that of test id 0": rows[::-1],
        "1 ids are missing: 29": rows[:-1],
        "has no id 30": [*rows, rows[0]],
    }
    for message, content in files.items():
        (quick / "test.json").write_text(json.dumps(content))
        assert message in quick.refusal("submit", "--system", "noisy", "--test", "test.json")
    (quick / "test.json").write_text(json.dumps([r | {"id": i} for i, r in enumerate(rows)][::-1]))
    quick.run("ambistory", "submit", "--system", "noisy", "--test", "test.json")
    with zipfile.ZipFile(quick / "submission.zip") as archive:
        assert archive.namelist() == ["predictions.jsonl"]
        sent = archive.read("predictions.jsonl").decode()
    assert sent == quick.text("reports/predictions/noisy/test.jsonl")
