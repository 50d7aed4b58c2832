"""No command replaces or deletes what it could not give back."""

import json
import shutil
import subprocess

import pytest

from stages.commands.exported import write_export
from stages.commands.merging import Merge
from stages.core.errors import UserError
from stages.workspace.settings import ParamsDraft, editing_params, load_yaml
from tests.support import RELEASED, ROOT, override

FILES = {"leaderboard.tex": b"ours", "figures/a.pdf": b"a", "figures/b.pdf": b"b"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["leaderboard.tex", "provenance.json"])
@pytest.mark.parametrize("exported_before", [False, True])
def test_export_replaces_no_file_that_is_the_users_or_was_edited(tmp_path, name, exported_before):
    if exported_before:
        write_export(tmp_path, FILES, {})
    earlier = json.loads((tmp_path / "provenance.json").read_bytes()) if exported_before else {}
    (tmp_path / name).write_text(json.dumps(earlier | {"note": "mine"}))
    before = contents(tmp_path)
    with pytest.raises(UserError, match=name):
        write_export(tmp_path, {"leaderboard.tex": b"newer"}, {})
    assert contents(tmp_path) == before


def test_export_deletes_only_its_own_unchanged_files(tmp_path):
    write_export(tmp_path, FILES, {})
    (tmp_path / "figures/b.pdf").write_text("annotated")
    write_export(tmp_path, {"leaderboard.tex": b"newer"}, {})
    assert (tmp_path / "leaderboard.tex").read_text() == "newer"
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["b.pdf"]

    (tmp_path / "provenance.json").write_text('{"files": ["figures/b.pdf"]}')
    with pytest.raises(UserError, match=r"provenance\.json"):
        write_export(tmp_path, {}, {})
    assert (tmp_path / "figures/b.pdf").read_text() == "annotated"


def test_adds_at_once_all_survive_and_none_adopts_a_stray_file(quick):
    dev, test = (f"reports/predictions/noisy/{split}.jsonl" for split in ("dev", "test"))
    names = ["one", "two", "three"]
    adding = [
        subprocess.Popen(["ambistory", "add", n, "--dev", dev], cwd=quick.root) for n in names
    ]
    assert [process.wait() for process in adding] == [0, 0, 0]
    assert set(quick.params()["imported"]) == set(names)

    shutil.copytree(quick / "data/imported/one", quick / "data/imported/lost")
    assert "lost/dev.jsonl belongs to no row" in quick.refusal("add", "lost", "--test", test)
    quick.run("ambistory", "add", "lost", "--dev", "data/imported/lost/dev.jsonl")

    said = quick.run("ambistory", "remove", "lost").stderr
    (kept,) = quick.root.glob(".ambistory/set-aside/*/data/imported/lost/dev.jsonl")
    assert kept.read_text() == quick.text(dev)
    assert kept.parents[3].name in said


def test_check_sets_aside_the_results_that_git_lacks(quick):
    quick.set(long={"slow": {"extends": "noisy"}}, calibrated=[])
    for kind in ("runs", "predictions"):
        shutil.copytree(quick / f"reports/{kind}/noisy", quick / f"reports/{kind}/before_renaming")
    said = quick.run("dvc", "repro", "check").stderr
    (folder,) = quick.root.glob(".ambistory/set-aside/*")
    assert folder.name in said
    assert {path.parent.name for path in contents(folder)} == {"before_renaming"}
    moved = folder / "reports/predictions/before_renaming/dev.jsonl"
    assert moved.read_text() == quick.text("reports/predictions/noisy/dev.jsonl")
    assert not (quick / "reports/runs/noisy_calibrated").exists()


COMMENTED = """\
# The top.
names:  # beside
- a
# above b
- b

# Above the systems.
systems:
  first:
    # within first
    depth: 1

  # Above second.
  second:
    text: |
      # a line of text
  last:
    depth: 3

# Above the end.
end: 1
# The bottom.
"""


@pytest.mark.parametrize(
    ("edit", "gone"),
    [
        (lambda params: None, set()),
        (lambda params: params["names"].remove("a"), {"- a"}),
        (lambda params: params["systems"].pop("last"), {"last:", "depth: 3"}),
        (lambda params: params["systems"].pop("first"), {"first:", "# within first", "depth: 1"}),
        (lambda params: params["systems"].update(new={"depth": 4}), set()),
    ],
)
def test_an_edit_leaves_each_comment_above_its_key(edit, gone):
    draft = ParamsDraft(COMMENTED)
    edit(draft.params)
    text = draft.text()
    assert (
        set(map(str.strip, COMMENTED.splitlines())) - set(map(str.strip, text.splitlines())) == gone
    )
    for pair in (
        "# above b\n- b",
        "# Above second.\n  second:",
        "\n\n# Above the end.\nend: 1\n# The",
    ):
        assert pair in text
    assert load_yaml(text)["systems"]["second"]["text"] == "# a line of text\n"


def test_emptying_every_section_of_the_shipped_file_keeps_its_comments(tmp_path):
    shipped = (ROOT / "params.yaml").read_text()
    (tmp_path / "params.yaml").write_text(shipped)
    with editing_params(tmp_path) as params:
        for section in ("combined", "members", "calibrated", "systems", "long"):
            params[section].clear()
    text = (tmp_path / "params.yaml").read_text()
    assert "# Systems that take hours. `ambistory long` runs these, and `dvc repro`" in text
    assert "\n\n# What each family costs in each profile.\nprofiles:" in text
    assert "combined: {} # ensembles" in text


@pytest.mark.parametrize(("own", "left_out"), [("best", set()), ("Flan", {"flan_alone", "best"})])
def test_an_upgrade_leaves_the_users_system_its_name(own, left_out):
    base, release = (RELEASED / "params.yaml").read_text(), (ROOT / "params.yaml").read_text()
    changes = {f"systems.{own}": {"family": "constant"}, "families.constant": ["constant", own]}
    ours = json.dumps(override(load_yaml(base), changes))
    merged = load_yaml(Merge(1, is_upgrade=True).params([base, ours, release]))
    assert merged["systems"][own] == {"family": "constant"}
    assert (merged["combined"], merged["members"]) == ({}, {})
    assert merged["calibrated"] == ["dynaord", "rival"]
    assert not left_out & set(merged["systems"])
    assert "judge" in merged["systems"]


def test_remove_does_not_choose_between_two_rows_of_one_name(quick):
    quick.set(**{"combined.constant": {}})
    before = quick.text("params.yaml")
    assert "two rows are named constant" in quick.refusal("remove", "constant")
    assert quick.text("params.yaml") == before
