"""`init`, and bringing a workspace of 0.1.0 to this release."""

import json
import shutil
import subprocess
from pathlib import Path

import ambistory
import pytest
import torch
from safetensors.torch import save_file

from stages.commands.merging import Merge
from stages.core.errors import UserError
from stages.core.files import staged
from stages.core.params import leaves
from stages.runs.rows import check_rows
from stages.workspace.settings import load_yaml, settings_of
from tests.support import RELEASED, ROOT, ratings_in
from tests.workspaces import Workspace, follow_guide, released_workspace, stages_run

pytestmark = pytest.mark.slow

RELEASE = "1a2d3e7"


@pytest.fixture
def old(tmp_path):
    return released_workspace(RELEASE, tmp_path)


def test_a_setting_a_family_and_a_model_survive(old):
    shutil.copytree(RELEASED / "tiny", old / "tiny")
    old.keep_only("dynaord")
    encoder = {"checkpoint": "tiny", "layers": 2, "frozen_layers": 1}
    old.set(precision="fp32", **{"loss.alpha_T": 0.55, "profiles.demo.dynaord.encoder": encoder})
    follow_guide(old, RELEASED / "adding-a-system.md")
    old.run("dvc", "repro", "calibrate_dev@dynaord", "score_dev@overlap")
    assert "commit or stash" in old.refusal("upgrade")
    old.commit()
    rate = ("ambistory", "rate", "data/sample/dev.json", "--system")
    before = old.run(*rate, "dynaord_calibrated")
    assert "0.1.0, older than the installed" in before.stderr

    params = old.params()
    old.run("ambistory", "upgrade")
    assert old.git("status", "--porcelain") == ""
    new_default = {"sweep.common": []}  # which the user had left as it came
    assert leaves(old.params()).items() >= (leaves(params) | new_default).items()
    assert set(old.params()["systems"]) == {"dynaord", "overlap", "flan", "judge"}
    after = old.run(*rate, "dynaord_calibrated")
    assert ratings_in(after.stdout) == pytest.approx(ratings_in(before.stdout), abs=1e-3)
    assert not after.stderr
    overlap = old.text("reports/predictions/overlap/dev.jsonl")
    assert old.run(*rate, "overlap").stdout == overlap
    assert "train_overlap@overlap" in stages_run(old.run("dvc", "repro", "score_test@overlap"))
    assert old.text("reports/predictions/overlap/dev.jsonl") == overlap
    assert old.json("reports/runs/overlap/run.json")["format_version"] == 3
    old.commit()
    assert "already at" in old.run("ambistory", "upgrade").stdout


def test_conflicts_are_left_as_git_leaves_them(old):
    old.edit("dvc.yaml", "python -m stages.report", "nice python -m stages.report")
    old.edit("stages/train.py", "import hashlib", "import hashlib, os")
    old.commit()
    assert "both changed dvc.yaml, stages/train.py" in old.refusal("upgrade")
    assert old.git("diff", "--name-only", "--diff-filter=U").split() == [
        "dvc.yaml",
        "stages/train.py",
    ]
    assert "nice python" in old.text("dvc.yaml").split("<<<<<<< yours")[1].split("=======")[0]
    old.git("merge", "--abort")
    assert old.git("status", "--porcelain") == ""


def test_an_ignored_file_is_not_overwritten(old):
    old.append(".gitignore", "/prompts/\n")
    old.commit()
    (old / "prompts").mkdir()
    (old / "prompts/rating.txt").write_text("Mine.")
    assert "prompts/rating.txt" in old.refusal("upgrade")
    assert (old.text("prompts/rating.txt"), old.git("status", "--porcelain")) == ("Mine.", "")


def test_a_workspace_describes_itself(quick_blank):
    for name in ("README.md", "Makefile"):
        assert not [
            word for word in ("make test", "pytest", "venv") if word in quick_blank.text(name)
        ]
    assert "dvc repro" in quick_blank.run("make", "--dry-run", "repro").stdout
    assert (
        quick_blank.run("ambistory", "--version").stdout == f"ambistory {ambistory.__version__}\n"
    )
    assert "not an empty folder" in quick_blank.refusal("init", ".")


@pytest.mark.parametrize("existing", [False, True])
def test_a_failed_init_leaves_nothing(existing, tmp_path):
    (tmp_path / "hooks").mkdir()
    (tmp_path / "hooks/pre-commit").symlink_to(shutil.which("false"))
    (parent := tmp_path / "parent").mkdir()
    if existing:
        (parent / "study").mkdir()
    config = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": str(tmp_path / "hooks"),
    }
    Workspace(parent).run("ambistory", "init", "study", ok=False, **config)
    assert list(parent.rglob("*")) == [parent / "study"] * existing
    Workspace(parent).run("ambistory", "init", "study")
    assert Workspace(parent / "study").git("status", "--porcelain") == ""


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=256k", "none", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_a_full_disk_is_named_whoever_fills_it(small_disk):
    tensors = {"weights": torch.zeros(10**6)}
    (small_disk / "model").write_text("the old one")
    for write in (torch.save, save_file):
        with (
            pytest.raises(UserError, match="the disk is full"),
            staged(small_disk / "model") as draft,
        ):
            write(tensors, draft)
    assert "the disk is full" in Workspace(small_disk).refusal("init", "study")
    assert [path.read_text() for path in small_disk.iterdir()] == ["the old one"]


def test_the_releases_ensemble_comes_only_if_its_members_are_there():
    base, release = (RELEASED / "params.yaml").read_text(), (ROOT / "params.yaml").read_text()

    def upgraded(params):
        texts = [base, json.dumps(params), release]
        versions = [load_yaml(Merge(winner, is_upgrade=True).params(texts)) for winner in range(3)]
        assert versions[0] == versions[1] == versions[2]
        return check_rows(settings_of(versions[0]), Path())

    ours = load_yaml(base)
    ours["combined"] = {"mine": {}}
    ours["members"] = {row: {"of": "mine", "row": row} for row in ("naive", "dynaord")}
    assert {"best", "mine"} <= upgraded(ours).keys()
    del ours["systems"]["rival"]
    ours["families"]["rival"], ours["calibrated"] = [], []
    assert {"best", "mine"} & upgraded(ours).keys() == {"mine"}


def test_an_upgrade_keeps_the_users_ensemble_though_a_member_is_missing():
    base, release = (RELEASED / "params.yaml").read_text(), (ROOT / "params.yaml").read_text()
    ours = load_yaml(base) | {"combined": {"mine": {}}}
    ours["members"] = {row: {"of": "mine", "row": row} for row in ("naive", "gone")}
    merged = load_yaml(Merge(1, is_upgrade=True).params([base, json.dumps(ours), release]))
    assert "mine" in merged["combined"]
    assert merged["members"].items() >= ours["members"].items()
