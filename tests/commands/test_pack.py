"""Taking a model out of its workspace."""

import json
import random
import shutil

import ambistory
import numpy as np
import pandas as pd
import pytest
import torch
from huggingface_hub import ModelCard
from openpyxl import load_workbook

from tests.support import RELEASED, SAMPLE, ratings_in, sample_rows
from tests.workspaces import Workspace

pytestmark = pytest.mark.slow

TEST = SAMPLE / "test.json"
CONSTANT = RELEASED / "models/constant"


@pytest.fixture(scope="module")
def packed(finished, tmp_path_factory):
    """A calibrated ensemble, moved away from a workspace that is then deleted, and its ratings."""
    folder = tmp_path_factory.mktemp("packed")
    workspace = finished.copy(folder / "workspace")
    workspace.run(
        "ambistory", "combine", "mix", "dynaord", "dynaord_calibrated", "constant", "--calibrate"
    )
    workspace.run("ambistory", "update")
    workspace.run("ambistory", "pack", "out", "--system", "mix_calibrated")
    expected = ratings_in(workspace.text("reports/predictions/mix_calibrated/test.jsonl"))
    scores = workspace.json("reports/metrics/mix_calibrated.json")
    shutil.copytree(workspace / "out", folder / "mine")
    shutil.rmtree(workspace.root)
    return folder / "mine", expected, scores


def test_a_pack_gives_the_pipelines_ratings_from_the_command_and_from_python(packed, scratch):
    folder, expected, _ = packed
    rated = Workspace(scratch).run("ambistory", "rate", TEST, "--model", folder).stdout
    assert ratings_in(rated) == pytest.approx(expected, abs=1e-4)
    seeds = torch.get_rng_state(), random.getstate(), np.random.get_state()[1].tolist()
    model = ambistory.load(folder)
    frame = pd.DataFrame.from_dict(sample_rows("test"), orient="index")
    for rows in (TEST, frame, list(sample_rows("test").values())):
        assert model.rate(rows) == pytest.approx(expected, abs=1e-4)
    assert model.rate(frame[::-1]) == pytest.approx(expected[::-1], abs=1e-4)
    assert torch.equal(seeds[0], torch.get_rng_state())
    assert seeds[1:] == (random.getstate(), np.random.get_state()[1].tolist())


def test_a_pack_has_a_card_and_no_code_story_or_path(packed, tiny):
    folder, _, scores = packed
    card = ModelCard.load(folder / "README.md")
    assert card.data.library_name == "ambistory"
    assert f"{scores['test']['combined']:.3f} (" in card.text
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".json", ".md", ".safetensors", ".bin", ".model"}
    texts = "".join(path.read_text() for path in files if path.suffix in (".json", ".md"))
    assert tiny not in texts
    for split in ("train", "dev", "test"):
        assert not [row for row in sample_rows(split).values() if row["sentence"] in texts]


def test_other_weights_under_a_model_are_refused_and_other_precision_is_not(packed, tmp_path):
    folder = shutil.copytree(packed[0], tmp_path / "pack")
    assert ambistory.load(folder, precision="bf16").rate(TEST) != packed[1]
    (weights,) = folder.glob("checkpoints/*/pytorch_model.bin")
    torch.save({name: -tensor for name, tensor in torch.load(weights).items()}, weights)
    with pytest.raises(ambistory.UserError, match="dynaord no longer rates"):
        ambistory.load(folder)


def test_a_pack_whose_weights_were_swapped_is_refused(packed, tmp_path):
    for pack, member in ((packed[0], "dynaord"), (RELEASED / "0.2.0/pack", "rival")):
        folder = shutil.copytree(pack, tmp_path / member)
        other = RELEASED / "models" / member / "weights.safetensors"
        shutil.copyfile(other, folder / "members" / member / "weights.safetensors")
        with pytest.raises(ambistory.UserError, match=r"weights\.safetensors is not what was"):
            ambistory.load(folder)


@pytest.mark.parametrize("place", ["../elsewhere", "elsewhere", "absolute"])
def test_a_packs_checkpoint_cannot_lie_outside_it(packed, tmp_path, place):
    folder = shutil.copytree(packed[0], tmp_path / "pack")
    (checkpoint,) = folder.glob("checkpoints/*")
    outside = checkpoint.rename(tmp_path / "elsewhere")
    name = str(outside) if place == "absolute" else place
    Workspace(folder).edit("members/dynaord/model.json", f"checkpoints/{checkpoint.name}", name)
    with pytest.raises(ambistory.UserError, match="outside its folder"):
        ambistory.load(folder)


def test_no_code_in_a_folder_is_run(packed, tmp_path):
    folder = shutil.copytree(packed[0], tmp_path / "pack")
    (checkpoint,) = folder.glob("checkpoints/*")
    (folder / "stages/systems").mkdir(parents=True)
    planted = [folder / "stages" / name for name in ("__init__.py", "cli.py", "systems/own.py")]
    for file in (*planted, folder / "dvc.yaml", folder / "params.yaml", checkpoint / "own.py"):
        file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}}
    (checkpoint / "config.json").write_text(json.dumps(config))
    inside = Workspace(folder)
    assert "cannot load the checkpoint" in inside.refusal("rate", TEST, "--model", ".")
    inside.edit("members/dynaord/model.json", '"family": "dynaord"', '"family": "own"')
    assert "not built in" in inside.refusal("rate", TEST, "--model", ".")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", sorted(path.name for path in (RELEASED / "models").iterdir()))
def test_a_format_1_model_gives_the_ratings_that_it_gave(name, scratch, cli, request):
    if name.startswith("ser"):
        request.getfixturevalue("wordnet")
    folder, dev = RELEASED / "models" / name, SAMPLE / "dev.json"
    expected = pytest.approx(
        ratings_in((RELEASED / f"predictions/{name}.jsonl").read_text()), abs=1e-4
    )
    assert json.loads((folder / "model.json").read_text())["format_version"] == 1
    assert ambistory.load(folder).rate(dev) == expected
    assert ratings_in(cli("rate", dev, "--model", folder).out) == expected


def test_format_2_models_and_packs_give_the_ratings_that_they_gave(scratch, wordnet):
    old = Workspace(shutil.copytree(RELEASED / "0.2.0/workspace", scratch / "old"))
    shutil.copytree(RELEASED / "tiny", old / "tiny")
    folders = {folder.name: folder for folder in (old / "data/models").iterdir()}
    assert len(folders) == 9
    for name, folder in (folders | {"best_calibrated": RELEASED / "0.2.0/pack"}).items():
        assert json.loads((folder / "model.json").read_text())["format_version"] == 2
        expected = ratings_in(old.text(f"reports/predictions/{name}/test.jsonl"))
        assert ambistory.load(folder).rate(TEST) == pytest.approx(expected, abs=1e-3), name


def test_a_hub_name_is_loaded_from_the_hubs_cache(tmp_path):
    """Offline, since no ambistory model is on the hub."""
    repository, commit = tmp_path / "hub/models--someone--floor", "1" * 40
    shutil.copytree(CONSTANT, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    env = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    rated = Workspace(tmp_path).run("ambistory", "rate", TEST, "--model", "someone/floor", **env)
    assert len(ratings_in(rated.stdout)) == 30


MINE = (
    ",Homonym,Judged meaning,Sentence,Rating,My note\n"
    "17,bat,a club,=A  bat.,-3,ok\n4,bat,a pet,A bat!,007,\n"
)


@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx", "parquet", "json", "jsonl"])
def test_the_users_own_columns_come_back_with_a_rating(kind, scratch, cli):
    (scratch / "mine.csv").write_text(MINE)
    cli("rate", "mine.csv", "--model", CONSTANT, "--output", f"rated.{kind}")
    read = {
        "csv": lambda path: pd.read_csv(path, dtype=str),
        "tsv": lambda path: pd.read_csv(path, dtype=str, sep="\t"),
        "xlsx": lambda path: pd.read_excel(path, dtype=str),
        "parquet": pd.read_parquet,
        "json": lambda path: pd.read_json(path, dtype=False),
        "jsonl": lambda path: pd.read_json(path, dtype=False, lines=True),
    }
    frame = read[kind](f"rated.{kind}")
    assert list(frame)[1:] == [
        "Homonym",
        "Judged meaning",
        "Sentence",
        "Rating",
        "My note",
        "prediction",
    ]
    assert (list(frame.iloc[:, 0]), list(frame["Rating"])) == (["17", "4"], ["-3", "007"])
    assert frame["Sentence"][0] == "'" * kind.endswith("sv") + "=A  bat."
    assert set(frame["prediction"].astype(float)) == {
        json.loads((CONSTANT / "rating.json").read_text())
    }
    if kind == "xlsx":
        assert load_workbook("rated.xlsx").active["D2"].data_type == "s"
