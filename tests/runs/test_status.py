"""The one judgement of whether a result is current, through real git and DVC."""

import hashlib
import json

import ambistory
import pytest

from stages.runs.status import Status
from stages.workspace.pipeline import Pipeline
from tests.support import ROOT, lines, sample_rows
from tests.workspaces import Workspace, costly, stages_run, status

GOLD = lines({key: row["average"] for key, row in sample_rows("dev").items()})


@pytest.fixture
def clone(every_kind, tmp_path):
    return every_kind.clone(tmp_path / "clone")


def test_overwritten_predictions_are_refused_until_git_restores_them(clone):
    files = {
        "noisy": "reports/predictions/noisy/dev.jsonl",
        "slow": "reports/predictions/slow/dev.jsonl",
        "loud-seed42": "reports/sweeps/loud-seed42/dev.jsonl",
    }
    for file in files.values():
        (clone / file).write_text(GOLD)
    stale, refusal = status(clone), clone.refusal("update")
    for name, file in files.items():
        assert (stale[name]["command"], stale[name]["trains"]) == (f"git checkout -- {file}", False)
        assert f"{file} is not what was recorded: `git checkout -- {file}`" in refusal
    current = Status(clone.root).current
    assert not [r for r in current.results if r.name in files and "dev" in r.predictions]
    with pytest.raises(ambistory.UserError, match="slow is stale on dev"):
        ambistory.Workspace(clone.root).predictions("slow")

    clone.commit()  # which does not make them the recorded ones
    for found in status(clone).values():
        if found["name"] in files:
            clone.run(*found["command"].split())
    assert status(clone) == {}


def test_no_dev_result_depends_on_test(every_kind, tmp_path):
    workspace = every_kind.copy(tmp_path / "workspace")
    text = json.dumps(dict(list(sample_rows("test").items())[:18]))
    (workspace / "data/sample/test.json").write_text(text)
    workspace.set(**{"data.sha256.test": hashlib.sha256(text.encode()).hexdigest()})
    judge = Status(workspace.root)
    assert not [result.name for result in judge.store.results if judge(result, "dev")]
    assert judge(judge.store.row("noisy"), "test")
    ran = costly(workspace.run("ambistory", "update"))
    assert sorted(ran) == ["predict_test@constant", "predict_test@noisy"]


def test_in_the_shipped_pipeline_only_data_stages_and_test_scores_read_test():
    pipeline = Pipeline(ROOT)
    readers = {
        stage.partition("@")[0]
        for stage in pipeline.order
        if "data/prepared/test.parquet" in pipeline.locked(stage).inputs
    }
    assert {stage for stage in readers if not stage.endswith("_test")} == {
        "pair",
        "senses",
        "report",
    }


def test_a_file_in_a_named_folder_or_a_list_of_mappings_is_an_input(quick):
    fields = "    folder: str = ''\n    tables: list[dict[str, str]] = []\n"
    quick.edit("stages/systems/noisy.py", "    noise: float\n", f"    noise: float\n{fields}")
    (quick / "lexicon").mkdir()
    files = [quick / "lexicon/words.txt", quick / "table.csv"]
    for file in files:
        file.write_text("before")
    quick.set(**{"systems.noisy.folder": "lexicon", "systems.noisy.tables": [{"at": "table.csv"}]})
    quick.run("dvc", "repro", "score_dev@noisy")

    def reasons():
        judge = Status(quick.root)
        return [reason.text for reason in judge(judge.store.row("noisy"), "dev")]

    assert reasons() == []
    for file, named in zip(files, ("lexicon", "table.csv"), strict=True):
        file.write_text("edited since")
        assert f"{named} has changed" in reasons()


def test_the_committed_dynaord_has_the_sweeps_three_seeds(tmp_path):
    clone = Workspace(ROOT).clone(tmp_path / "clone")
    row = Status(clone.root).current.rows["dynaord"]
    assert (list(row.by_seed("dev")), row.reseeded("dev")) == ([42, 43, 44], {})


def test_a_row_shares_only_the_sweeps_runs_that_differ_in_seed_alone(every_kind, tmp_path):
    workspace = every_kind.copy(tmp_path / "workspace")
    workspace.set(**{"sweep.seeds": [42, 7], "sweep.settings.loud.seeds": [8]})
    workspace.commit()
    workspace.run("ambistory", "sweep")
    assert list(Status(workspace.root).current.rows["noisy"].by_seed("dev")) == [42, 43, 7]


def test_two_branches_rows_merge_cleanly_and_only_the_report_is_rebuilt(quick):
    def branch(name, **changes):
        quick.git("switch", "--create", name, "main")
        families = quick.params()["families"]["noisy"]
        block = {"extends": "noisy", "noise": len(name) / 10}
        quick.set(**{"families.noisy": [*families, name], f"systems.{name}": block}, **changes)
        quick.run("ambistory", "update")
        quick.commit()

    branch("ann", **{"systems.noisy.noise": 0.3})
    branch("bo")
    quick.git("merge", "--no-edit", "ann")
    assert stages_run(quick.run("ambistory", "update")) == ["report"]
    assert quick.params()["families"]["noisy"] == ["noisy", "bo", "ann"]
    assert quick.json("reports/runs/noisy/run.json")["settings"]["noise"] == 0.3
    assert all(f"| {row} | **" in quick.text("reports/summary.md") for row in ("ann", "bo"))
    assert status(quick) == {}
