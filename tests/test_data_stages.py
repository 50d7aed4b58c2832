import hashlib
import json
import shutil

import pandas as pd
import pytest
from ruamel.yaml import YAML

from stages import extra, fetch, pair, prepare, validate
from stages.core.errors import UserError
from stages.core.stories import read_labelled
from stages.stats.splits import Split
from stages.workspace import paths
from tests.services import serving
from tests.support import SAMPLE, redacted_test, sample_rows, shipped_params


def write_params(source, **changes):
    sums = {
        s: hashlib.sha256((source / f"{s}.json").read_bytes()).hexdigest() for s in paths.SPLITS
    }
    changes |= {"data.sha256": sums, "data.source": str(source)}
    YAML().dump(shipped_params(**changes), paths.PARAMS)


@pytest.fixture
def source(scratch):
    folder = shutil.copytree(SAMPLE, scratch / "source")
    write_params(folder)
    return folder


@pytest.fixture
def url(source, monkeypatch):
    with serving(source) as base:
        monkeypatch.setenv("AMBISTORY_DATA", f"{base}/")
        yield


def test_fetch_downloads(url):
    fetch.main()
    assert paths.raw("dev").read_bytes() == (SAMPLE / "dev.json").read_bytes()


def test_a_failed_download_leaves_nothing(url, source):
    (source / "test.json").unlink()
    with pytest.raises(UserError, match=r"download failed: .*test\.json: 404"):
        fetch.main()
    assert not list(paths.DATA.iterdir())


def test_a_wrong_checksum_leaves_nothing(source):
    (source / "test.json").write_text("{}")
    with pytest.raises(UserError, match=r"data\.sha256\.test"):
        fetch.main()
    assert not list(paths.DATA.iterdir())


def test_a_story_in_two_splits_is_refused(source):
    leaked = sample_rows("train")["3"]
    leaked["sentence"] = leaked["sentence"].upper() + "  "
    (source / "dev.json").write_text(json.dumps(sample_rows("dev") | {"30": leaked}))
    shutil.copytree(source, paths.RAW)
    with pytest.raises(UserError, match=r"(?s)dev\.json: .*no story is also in .*train.*row 30"):
        validate.main()
    assert not paths.VALIDATION.exists()


def test_extra_rows_need_only_an_average_and_must_not_leak(source, scratch, monkeypatch):
    write_params(source, **{"data.extra_train": ["mine.csv"]})
    fetch.main()
    (scratch / "mine.csv").write_text(
        "homonym,judged_meaning,sentence,average\nyard,a lawn,A yard.,4.5"
    )
    monkeypatch.setenv("DVC_STAGE", "extra@mine.csv")
    extra.main()
    prepare.main()
    train = read_labelled(paths.prepared("train"))
    assert (len(train.stories), train.stories[-1].homonym, train.labels[-1]) == (
        85,
        "yard",
        (4.5, 0),
    )
    (scratch / "mine.csv").write_text(json.dumps([sample_rows("test")["0"]]))
    with pytest.raises(UserError, match="no story is also in"):
        extra.main()


def test_the_pair_expectations_can_fail(source):
    fetch.main()
    prepare.main()
    train, dev = (pd.read_parquet(paths.prepared(split)) for split in ("train", "dev"))
    assert all(f.passed for f in pair.check_pairs(pair.crossed_pairs(train), train, dev))
    leaky = pair.crossed_pairs(pd.concat([train, dev[:1]]))
    findings = pair.check_pairs(leaky, train, dev)
    assert not any(f.passed for f in findings)
    assert findings[0].details == [f"found {len(train) + 1}"]
    assert findings[-1].places == [f"row {dev['id'][0]}"] * 2
    bare = train.assign(ending="", example_sentence="")
    assert all(f.passed for f in pair.check_pairs(pair.crossed_pairs(bare), bare, dev))


def test_the_real_corpus_passes_with_its_quirks(shared, scratch):
    YAML().dump(shipped_params(**{"data.source": str(shared / "ambistory")}), paths.PARAMS)
    for stage in (fetch, validate, prepare, pair):
        stage.main()
    result = json.loads(paths.VALIDATION.read_bytes())
    sizes = [(s["rows"], s["setups"], s["homonyms"]) for s in result.values()]
    assert sizes == [(2280, 380, 220), (588, 98, 55), (930, 155, 87)]
    odd = [(n, c["status"]) for n, s in result.items() for c in s["checks"] if c["rows"]]
    assert odd == [("train", "warning"), ("test", "warning")]
    assert [len(pd.read_parquet(paths.pairs(split))) for split in ("train", "dev")] == [12160, 3136]


def test_a_redacted_test_file_is_prepared_but_neither_trained_nor_scored_on(source):
    redacted = redacted_test()
    shutil.copytree(source, paths.RAW)
    paths.raw("test").write_text(redacted)
    validate.main()
    prepare.main()
    with pytest.raises(UserError, match="predicted but not scored"):
        Split("test")
    paths.raw("train").write_text(redacted)
    with pytest.raises(UserError, match="redacted"):
        validate.main()
