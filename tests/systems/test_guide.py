"""The neural family of docs/adding-a-system.md, run from the guide's own code blocks."""

import re

import pytest
from ruamel.yaml import YAML

from stages.systems import toolkit
from tests.support import RELEASED, ROOT, ratings_in
from tests.workspaces import stages_run

pytestmark = pytest.mark.slow

GUIDE = (ROOT / "docs/adding-a-system.md").read_text(encoding="utf-8")


def block(heading):
    """The one code block whose first line starts with this comment, less that line."""
    (found,) = re.findall(rf"```\w+\n# {re.escape(heading)}[^\n]*\n(.*?)```", GUIDE, re.DOTALL)
    return found


def test_the_neural_family_trains_and_scores_through_dvc(quick):
    (quick / "stages/systems/pooled.py").write_text(block("stages/systems/pooled.py"))
    quick.append("dvc.yaml", "\n" + block("At the end of dvc.yaml"))
    added = YAML(typ="safe").load(block("In params.yaml"))
    tiny = {"checkpoint": str(RELEASED / "tiny"), "layers": 2, "frozen_layers": 1}
    added["systems"]["pooled"]["encoder"] |= tiny
    quick.set(device="cpu", **{f"{section}.pooled": added[section]["pooled"] for section in added})

    ran = stages_run(quick.run("dvc", "repro", "score_dev@pooled"))

    assert {"freeze_pooled@pooled", "train_pooled@pooled", "score_dev@pooled"} <= set(ran)
    assert quick.json("data/states/pooled/train/index.json")["offsets"]
    first, second = quick.json("reports/runs/pooled/run.json")["curves"]
    assert second["train_loss"] < first["train_loss"]
    ratings = ratings_in(quick.text("reports/predictions/pooled/dev.jsonl"))
    assert len(set(ratings)) == 30
    assert all(1 < rating < 5 for rating in ratings)


def test_the_guide_lists_exactly_the_toolkits_names():
    table = GUIDE.partition("### The toolkit")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    listed = [name for cell in first_cells for name in re.findall(r"(?:^|, )`(\w+)", cell)]
    assert sorted(listed) == sorted(toolkit.__all__)


def test_the_neural_family_imports_nothing_of_ours_but_the_toolkit():
    source = block("stages/systems/pooled.py")
    assert re.findall(r"^from (\.\S*)", source, re.MULTILINE) == [".toolkit"]
