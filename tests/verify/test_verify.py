"""`verify` and `status`, through git and DVC."""

import json
import re
import shutil

import ambistory
import pytest

from stages.bench.stub import chat_stub, completion
from stages.runs.plans import installed_version
from stages.verify.libraries import python_with
from tests.support import RELEASED, ROOT, ratings_in
from tests.workspaces import Workspace, costly, released_workspace, stages_run, status

pytestmark = pytest.mark.slow

NOISY = "stages/systems/noisy.py"


def refactor(workspace):
    """A reworded message, a renamed function and a moved module."""
    workspace.edit("stages/core/errors.py", "the disk is full", "there is no room left")
    workspace.git("mv", "stages/core/homonyms.py", "stages/core/words.py")
    for file in (workspace / "stages").rglob("*.py"):
        text = file.read_text().replace("core.homonyms", "core.words")
        file.write_text(text.replace("read_labelled", "read_with_labels"))


def test_a_refactor_is_carried_over_and_a_fresh_clone_trains_nothing(workspace, tmp_path):
    assert status(workspace) == {}
    predictions = workspace.text("reports/predictions/dynaord/test.jsonl")
    workspace.git("switch", "--create", "tidy")
    refactor(workspace)
    stale = status(workspace)["dynaord"]
    assert (stale["command"], stale["trains"]) == ("ambistory verify", True)
    assert "stages/core/errors.py" in stale["reasons"][0]

    said = workspace.run("ambistory", "verify").stdout
    assert re.search(r"dynaord: carried over .*training.*every row.*saved model", said)
    assert status(workspace) == {}
    assert stages_run(workspace.run("dvc", "repro")) == []
    workspace.commit()
    found = json.loads(workspace.run("ambistory", "changes", "--check", "--json").stdout)
    assert found["markdown"].startswith("**No system was rerun. 2 results were carried over.**")
    assert (
        f"| dynaord | {workspace.git('rev-parse', '--short=7', 'main')} | the frozen"
        in found["markdown"]
    )
    assert (
        workspace.run("ambistory", "rate", "data/raw/test.json", "--system", "dynaord").stdout
        == predictions
    )

    clone = workspace.clone(tmp_path / "clone")
    assert costly(clone.run("ambistory", "update")) == []
    assert clone.git("status", "--porcelain") == ""

    # The frozen states serve another loss, and a variant, as they did before.
    variant = {"families.dynaord": ["dynaord", "other"], "systems.other": {"extends": "dynaord"}}
    workspace.set(**{"loss.alpha_T": 0.6} | variant)
    ran = costly(workspace.run("dvc", "repro", "train_dynaord@dynaord", "freeze_dynaord@other"))
    assert set(ran) == {"train_dynaord@dynaord", "freeze_dynaord@other"}
    stale = status(workspace)["dynaord"]
    assert stale["command"] == "ambistory update"
    assert not [reason for reason in stale["reasons"] if "code" in reason]


def test_another_version_of_transformers_is_carried_over(workspace):
    installed = installed_version("transformers")
    other = "5.27.0" if installed != "5.27.0" else "5.27.1"
    ours = (python_with((f"transformers=={other}",)), "-m", "stages.cli")
    reason = f"transformers was {installed}, and is {other}"
    assert reason in workspace.run(*ours, "status").stdout
    assert reason in workspace.run(*ours, "changes").stdout
    done = workspace.run(*ours, "verify")
    assert re.search(f"installing .*transformers=={installed}", done.stderr)
    assert re.search(
        f"dynaord: carried over .* and transformers {installed} to {other}", done.stdout
    )
    assert workspace.run(*ours, "status").stdout == "Nothing is stale.\n"
    assert costly(workspace.run("ambistory", "update")) == []  # nor for a colleague who stayed


def test_only_the_runs_that_execute_a_change_stay_stale(every_kind, tmp_path):
    clone = every_kind.clone(tmp_path / "clone")
    clone.edit(NOISY, "0, self.config.noise)", "0, min(self.config.noise, 0.8))")
    clone.commit()
    before = status(clone)
    kept = {"noisy", "slow", "noisy-seed42"}
    assert {name for name in before if before[name]["command"] == "ambistory verify"} == {
        *kept,
        "loud-seed42",
    }
    done = clone.run("ambistory", "verify", ok=False)
    assert "the sweep's loud-seed42: NOT carried over" in done.stdout
    (left,) = status(clone).values()
    assert (left["name"], left["command"]) == ("loud-seed42", "ambistory sweep")
    assert left["reasons"][-1].startswith("`verify` found that prediction")
    assert costly(clone.run("ambistory", "update")) == []
    assert ambistory.Workspace(clone.root).leaderboard().set_index("system")["stale"]["slow"] == ""

    # A second change is rehearsed against the code that made them, too.
    clone.commit()
    clone.edit(NOISY, "min(self.config.noise, 0.8)", "self.config.noise + 0")
    assert clone.run("ambistory", "verify").stdout.count(": carried over") == 4
    assert status(clone) == {}
    clone.git("checkout", "--", NOISY)  # and undoing it needs no rehearsal
    assert set(status(clone)) <= {"loud-seed42", "report"}


def test_an_accepted_result_is_marked_everywhere_until_it_is_made_again(every_kind, tmp_path):
    workspace, why = every_kind.copy(tmp_path / "workspace"), "a <b>rounding</b> fix"
    made_by = workspace.git("rev-parse", "--short=7", "HEAD")
    workspace.edit(NOISY, "self.middle = sum", "self.middle = 1e-9 + sum")
    assert "needs the reason" in workspace.refusal("verify", "--accept", " ")
    assert "noisy: accepted" in workspace.run("ambistory", "verify", "--accept", why).stdout
    assert status(workspace) == {}
    workspace.run("ambistory", "export", "paper")
    workspace.run("ambistory", "pack", "packed", "--system", "noisy_calibrated")
    markdown = workspace.run("ambistory", "changes").stdout
    assert "4 without a rehearsal that agreed" in markdown
    pages = [
        f"reports/{page}" for page in ("index.html", "explorer.html", "changes.html", "summary.md")
    ]
    exports = [
        f"paper/{table}.{end}" for table in ("leaderboard", "ablation_1") for end in ("tex", "csv")
    ]
    for file in (*pages, *exports, "paper/provenance.json", "packed/README.md"):
        assert f"made with commit {made_by}" in workspace.text(file), file
    assert not [page for page in pages if why in workspace.text(page)]

    # A later change that agrees with the accepted code does not launder it.
    workspace.commit()
    workspace.edit(NOISY, "fitting seed", "training seed")
    assert "not found in HEAD" in workspace.refusal("verify", "--from", "HEAD")
    assert "noisy: NOT carried over" in workspace.run("ambistory", "verify", ok=False).stdout
    workspace.run("ambistory", "update")
    assert "noisy was made with" not in workspace.text("reports/summary.md")


def test_other_settings_or_data_are_never_carried_over(quick):
    quick.edit(NOISY, "fitting seed", "training seed")
    quick.set(**{"systems.noisy.noise": 0.6})
    assert "No result is stale only" in quick.run("ambistory", "verify", "--accept", "why").stdout
    stale = status(quick)
    assert stale["noisy"]["reasons"] == [
        "noise was 0.5, and is 0.6",
        f"code has changed in {NOISY}",
    ]
    assert stale["noisy_calibrated"]["reasons"] == ["it is made from noisy"]
    assert {result["command"] for result in stale.values()} == {"ambistory update"}

    (quick / "mine.csv").write_text(
        "homonym,judged_meaning,sentence,average\nyard,a lawn,A yard.,4\n"
    )
    quick.set(**{"systems.noisy.noise": 0.5, "data.extra_train": ["mine.csv"]})
    assert "data.extra_train has changed" in status(quick)["constant"]["reasons"]
    assert "No result is stale only" in quick.run("ambistory", "verify", "--accept", "why").stdout
    said = quick.run("ambistory", "update").stderr
    assert said.startswith("Stale, and to be trained in about a minute or less: constant, noisy.")


def test_a_new_setting_is_carried_over_only_at_its_default(quick):
    quick.edit(NOISY, "    noise: float\n", "    noise: float\n    unused: int = 1\n")
    quick.set(**{"systems.noisy.unused": 2})
    assert "No result is stale only" in quick.run("ambistory", "verify").stdout
    quick.set(**{"systems.noisy.unused": 1})
    assert "noisy: carried over" in quick.run("ambistory", "verify").stdout


def test_dvc_repro_says_first_what_it_would_train(quick_finished, tmp_path):
    clone = quick_finished.clone(tmp_path / "clone")
    assert status(clone) == {}
    assert clone.git("status", "--porcelain") == ""
    clone.edit(NOISY, "fitting seed", "training seed")
    said = clone.run("dvc", "repro", "check").stderr
    assert re.search(r"retrains 1 system.* current.*`ambistory update` keeps", said)
    assert re.search(r"to be trained in .*: noisy\..*`ambistory verify` may keep", said)


def test_a_workspace_of_0_2_0_keeps_its_results_through_the_upgrade(tmp_path, wordnet):
    old = released_workspace("fb7e16b", tmp_path)
    shutil.copytree(RELEASED / "0.2.0/workspace", old.root, dirs_exist_ok=True)
    shutil.copytree(RELEASED / "tiny", old / "tiny")
    # One result for each migration: frozen states, synonyms, a long run and a sweep's run.
    long = old.params()["long"]
    old.keep_only("constant", "dynaord", "ser_distilbert")
    old.set(long=long, **{"sweep.settings": {"dynaord": {"set": [], "seeds": [43]}}})
    old.commit()
    stored = old.git("rev-parse", "HEAD")
    old.run("ambistory", "upgrade")
    old.run("ambistory", "remove", "judge")  # which the release adds to the sample
    kept = set(re.findall(r"([\w-]+): carried over", old.run("ambistory", "verify").stdout))
    assert kept == {"constant", "dynaord", "ser_distilbert", "slow", "dynaord-seed43"}
    assert costly(old.run("ambistory", "update")) == []
    assert status(old) == {}
    assert old.git("diff", "--name-only", "--diff-filter=M", stored, "--", "reports/*.jsonl") == ""
    rated = old.run("ambistory", "rate", "data/sample/test.json", "--system", "dynaord_calibrated")
    expected = ratings_in(old.text("reports/predictions/dynaord_calibrated/test.jsonl"))
    assert ratings_in(rated.stdout) == pytest.approx(expected, abs=1e-3)


def test_the_committed_results_are_current_and_none_was_accepted(tmp_path):
    assert status(Workspace(ROOT).clone(tmp_path / "clone")) == {}
    evidence = [json.loads(file.read_bytes()) for file in ROOT.glob("reports/*/*/verified.json")]
    assert not [found for file in evidence for found in file["verifications"] if found["accepted"]]


def test_a_system_at_an_endpoint_is_sent_nothing_and_stays_stale(quick):
    asked = []
    with chat_stub(lambda *_: asked.append(1) or (200, {}, completion({"4": 0.0}))) as url:
        endpoint = {"url": url, "model": "stub"}
        block = {"family": "prompted", "endpoint": endpoint, "prompts": ["prompts/rating.txt"]}
        quick.set(**{"families.prompted": ["llm"], "systems.llm": block})
        quick.run("dvc", "repro", "score_dev@llm")
        quick.commit()
        quick.append("stages/prompting/answers.py", "EDITED = True\n")
        said = quick.run("ambistory", "verify", ok=False).stdout
    assert re.search("llm: NOT carried over .* cannot be rehearsed.* endpoint", said)
    assert (len(asked), status(quick)["llm"]["command"]) == (30, "ambistory update")
