"""SemCor's contests, and the first phase that trains on them."""

import hashlib
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from stages.core.errors import UserError
from stages.core.stories import Story, read_stories
from stages.inputs.nltk_corpora import download
from stages.runs.run import resolve_all
from stages.senses import as_rows, check_contests, read_own
from stages.systems.store import system_class
from tests.services import serving
from tests.support import SAMPLE, shipped_params
from tests.workspaces import stages_run, status

SENSES = SAMPLE / "senses"
PHASE = {"contests": 8, "training": {"epochs": 1, "batch_size": 4, "learning_rate": 1e-3}}


def test_a_contest_sets_the_tagged_sense_against_another():
    contests = {tagged.sentence: (tagged, rival) for tagged, rival in read_own(SENSES)}
    assert len(contests) == 16
    sentence = "Someone in the ministry was a mole, passing papers abroad."
    assert contests[sentence] == (
        Story(
            "mole",
            "a spy who works inside an organization",
            "the mole leaked the plans",
            "",
            sentence,
            "",
        ),
        Story(
            "mole",
            "a small furry animal that digs tunnels",
            "a mole spoiled the lawn",
            "",
            sentence,
            "",
        ),
    )
    one_lacks_an_example = contests["They found the blankets in an oak chest under the window."]
    assert [story.example_sentence for story in one_lacks_an_example] == ["", ""]


def test_the_recipes_limits(tmp_path):
    folder = Path(shutil.copytree(SENSES, tmp_path / "senses"))
    tagged = '<wf lemma="{0}" wnsn="1" lexsn="1:{1}:00::">{0}</wf>'.format

    def sentence(word, file, before, after=""):
        return f'<s snum="1">{"<wf>so</wf>" * before}{tagged(word, file)}{after}</s>'

    sentences = [
        *(sentence("mole", "05", before) for before in (6, 7, 8, 9)),  # only two a sense
        *(sentence("nail", "08", before) for before in (5, 28)),  # too short, and too long
        sentence("crane", "05", 8, "<wf>Crane</wf>"),  # twice in its sentence
        sentence("mint", "44", 8),  # a sense that the dictionary lacks
    ]
    file = folder / "semcor/brown1/tagfiles/br-sample.xml"
    file.write_text(f"<contextfile><context><p>{''.join(sentences)}</p></context></contextfile>")
    for path in folder.rglob("*"):
        path.chmod(0o775)  # as git leaves them under some umasks, and nltk would refuse
    assert [tagged.homonym for tagged, _ in read_own(folder)] == ["mole", "mole"]


def test_the_expectations_can_fail():
    contests = read_own(SENSES)
    assert all(finding.passed for finding in check_contests(as_rows(contests), []))
    first, second, third = contests[:3]
    broken = [
        (first[0], replace(first[1], judged_meaning=first[0].judged_meaning)),
        (replace(second[0], example_sentence="x"), replace(second[1], example_sentence="")),
        tuple(replace(story, homonym="zzyzx") for story in third),
    ]
    failed = [
        f.rule.description for f in check_contests(as_rows(broken), [third[0]]) if not f.passed
    ]
    assert failed == [
        "each contest has two senses",
        "both senses have an example, or neither",
        "the word is in its sentence",
        "no sentence is one of dev's or test's",
    ]
    rows = as_rows(contests)
    rows.loc[2, "judged_meaning"] = ""
    rows.loc[5, "average"] = rows.loc[4, "average"]
    assert {f.rule.description: f.places for f in check_contests(rows, []) if not f.passed} == {
        "one of them is the tagged sense": ["contest 2.0", "contest 2.1"],
        "each sense has a definition": ["contest 1.0"],
    }


@pytest.fixture
def mirror(tmp_path):
    """The sample's two corpora on loopback, as nltk's index lists them. Gives the environment."""
    (folder := tmp_path / "mirror").mkdir()
    with serving(folder) as url:
        packages = []
        for name, kind in (("semcor", "md5"), ("wordnet", "sha256")):
            content = Path(shutil.make_archive(folder / name, "zip", SENSES, name)).read_bytes()
            key = "checksum" if kind == "md5" else "sha256_checksum"
            packages.append(
                f'<package id="{name}" subdir="corpora" unzip="0" url="{url}/{name}.zip"'
                f' {key}="{hashlib.new(kind, content).hexdigest()}" />'
            )
        (folder / "index.xml").write_text(
            f"<nltk_data><packages>{''.join(packages)}</packages><collections /></nltk_data>"
        )
        bare = dict.fromkeys(("HOME", "NLTK_DATA", "WNSEARCHDIR"), str(tmp_path / "nothing"))
        cache = {"AMBISTORY_CACHE": str(tmp_path / "cache")}
        yield bare | cache | {"AMBISTORY_NLTK_INDEX": f"{url}/index.xml"}


def test_the_pipeline_downloads_semcor_and_wordnet_once(workspace, mirror, tmp_path):
    workspace.set(primed=["dynaord"], **{"systems.dynaord.first_phase": PHASE, "data.senses": ""})
    archive = tmp_path / "mirror/semcor.zip"
    whole = archive.read_bytes()
    archive.write_bytes(whole[:-9])
    said = workspace.run("dvc", "repro", "senses", ok=False, **mirror).stderr
    assert re.search("download failed: .*semcor.zip does not have the checksum", said)
    archive.unlink()
    said = workspace.run("python", "-m", "stages.senses", ok=False, **mirror).stderr
    assert re.search("HTTPS_PROXY.*AMBISTORY_NLTK_INDEX.*NLTK_DATA", said)

    archive.write_bytes(whole)
    workspace.run("sh", "-c", "umask 002 && dvc repro senses", **mirror)
    contests = read_stories(workspace / "data/senses/contests.parquet")
    assert contests == [story for pair in read_own(SENSES) for story in pair]
    (tmp_path / "mirror/index.xml").unlink()
    workspace.run("python", "-m", "stages.senses", **mirror)


def test_a_download_goes_through_the_users_proxy(tmp_path, monkeypatch):
    asked = []
    with serving(tmp_path, asked) as proxy, serving(tmp_path) as origin:
        monkeypatch.setenv("http_proxy", proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("AMBISTORY_NLTK_INDEX", f"{origin}/index.xml")
        with pytest.raises(UserError, match="download failed"):
            download("semcor", tmp_path / "semcor.zip")
    assert asked == [f"{origin}/index.xml"]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"systems.rival.first_phase": PHASE}, "list it under `primed`"),
        (
            {"primed": ["naive", *shipped_params()["primed"]]},
            "naive is not a system that can have a `first_phase`",
        ),
    ],
)
def test_a_first_phase_is_never_silently_skipped(changes, said):
    with pytest.raises(UserError, match=said):
        resolve_all(shipped_params(**changes), system_class)


def test_any_lora_system_can_ask_for_it_and_seeds_and_losses_reuse_it(workspace):
    weights = workspace / "data/models/dynaord/weights.safetensors"
    plain = weights.read_bytes()
    workspace.set(primed=["dynaord"], **{"systems.dynaord.first_phase": PHASE})
    ran = stages_run(workspace.run("dvc", "repro"))
    assert {"senses", "prime@dynaord", "train_dynaord@dynaord"} <= set(ran)
    assert "freeze_dynaord@dynaord" not in ran
    assert weights.read_bytes() != plain
    assert "outside data: SemCor and WordNet" in workspace.text("reports/index.html")
    workspace.commit()
    assert status(workspace) == {}

    trained = weights.read_bytes()
    weights.write_bytes((workspace / "data/starts/dynaord/primed/weights.safetensors").read_bytes())
    for command in (["submit"], ["pack", "out"]):
        said = workspace.refusal(*command, "--system", "dynaord")
        assert "data/models/dynaord is not the one that was recorded" in said
    weights.write_bytes(trained)

    variant = {"extends": "dynaord", "seed": 7, "loss": {"alpha_T": 0.5}}
    names = ["dynaord", "other"]
    workspace.set(seed=1, primed=names, **{"systems.other": variant, "families.dynaord": names})
    done = workspace.run("dvc", "repro", "prime")
    assert stages_run(done) == ["prime@other"]
    assert "epoch" not in done.stderr
    copies = {
        (workspace / f"data/starts/{n}/primed/weights.safetensors").read_bytes() for n in names
    }
    assert len(copies) == 1

    workspace.run("ambistory", "remove", "other")
    workspace.set(seed=42, primed=[], **{"systems.dynaord.first_phase": None})
    workspace.run("dvc", "repro", "train_dynaord@dynaord")
    assert not (workspace / "data/starts/dynaord/primed").exists()
    assert weights.read_bytes() == plain
