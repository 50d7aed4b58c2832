import json
import re
import zipfile

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stages.core.errors import UserError
from stages.inputs.corpus import read_corpus
from stages.inputs.limits import MAX_BYTES
from stages.inputs.readers import read_table
from stages.inputs.table import as_table
from stages.inputs.validation import validate
from tests.support import SAMPLE, sample_rows

ROWS = sample_rows("dev")
TEXT = json.dumps(ROWS, indent=4)
FRAME = pd.DataFrame.from_dict(ROWS, orient="index").rename_axis("id")
LISTED = [{"id": int(key), **row} for key, row in ROWS.items()]


def with_row(**changes):
    return json.dumps(ROWS | {"7": ROWS["7"] | changes})


SAVED_AGAIN = {
    "byte order mark and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "sorted keys": json.dumps(ROWS, sort_keys=True),
    "braces on their own lines": json.dumps(ROWS).replace(": {", ":\n{"),
    "array": json.dumps(LISTED),
    "JSON Lines": "\n".join(map(json.dumps, LISTED)) + "\n\n",
    "pandas by index, rounded": FRAME.round(2).to_json(orient="index"),
    "pandas by column": FRAME.to_json(),
    "pandas CSV": FRAME.to_csv(),
    "European CSV under a title": "My stories\n\n" + FRAME.to_csv(sep=";", decimal=","),
    "R's NA endings": FRAME.replace("", None).to_csv(na_rep="NA"),
    "null endings": TEXT.replace('"ending": ""', '"ending": null'),
    "NaN endings": TEXT.replace('"ending": ""', '"ending": NaN'),
    "stray space and a field of the user's": with_row(sentence=ROWS["7"]["sentence"] + " \n", x=1),
}


@pytest.mark.parametrize("form", SAVED_AGAIN)
def test_a_corpus_saved_again_gives_the_same_table(form, tmp_path):
    (tmp_path / "corpus").write_text(SAVED_AGAIN[form], newline="")
    corpus = read_corpus(tmp_path / "corpus")
    validate(corpus, "ratings")
    pd.testing.assert_frame_equal(as_table(corpus), as_table(read_corpus(SAMPLE / "dev.json")))


BAD = {
    "the file is empty": " \n",
    "line 2 has 3 cells under 4": "homonym,judged_meaning,sentence,ending\nyard,a lawn,A ya",
    "has no rows": "{}",
    r"cut short at line \d+.*after row 7": TEXT[: TEXT.index('"8": {') - 99],
    "not JSON": "<html>404</html>",
    "not valid JSON at line 2": TEXT.replace('"0"', "'0'"),
    "repeated id: 6": TEXT.replace('"7": {', '"6": {'),
    "no id is repeated\n  item 4: 3": json.dumps([*LISTED, LISTED[3]]),
    "row 7 has a field twice": with_row(x=1).replace('"x"', '"ending"'),
    r"ratings from 1 to 5\n  row 7: \[6": with_row(choices=[6, 1, 1, 1, 1]),
    r"ratings from 1 to 5\n  row 7: \[2.5": with_row(choices=[2.5, 1]),
    r"ratings from 1 to 5\n  row 7: \['True": with_row(choices=[True, 1]),
    r"ratings from 1 to 5\n  row 7: \[2.0000001, 1\]": with_row(choices=[2.0000001, 1]),
    r"ratings from 1 to 5\n  row 7: \[1, None\]": with_row(choices=[1, None]),
    r"ratings from 1 to 5\n  row 7: \[\]": with_row(choices=[]),
    "row 7: average is 4, choices give 1.2": with_row(average=4),
    "row 7: stdev is 2, choices give": with_row(stdev=2),
    "average is a number\n  row 7": with_row(average="high"),
    "average is from 1 to 5\n  row 7": with_row(average=7, choices=None),
    "has its sentence\n  row 7": with_row(sentence=None),
    "has its average\n  row 7": with_row(average=None, choices=None),
    "ending is text\n  row 7": with_row(ending=5),
    "homonym is text\n  row 7": with_row(homonym=["a"]),
    "precontext is text\n  row 7": with_row(precontext="\ud83d"),
    "has 'endings' but no 'ending'": TEXT.replace('"ending"', '"endings"'),
    "row 7 is '3', not an object": json.dumps(ROWS | {"7": 3}),
    "nested more than": "[" * 10**6,
    "nested more than 32": '{"a":' * 40 + "1" + "}" * 40,
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_corpus_is_refused_with_its_file_row_and_cause(message, tmp_path, cli):
    (tmp_path / "bad.json").write_text(BAD[message])
    with pytest.raises(UserError, match=rf"(?s)bad\.json: .*{message}"):
        cli("validate", tmp_path / "bad.json")


def test_a_summary_names_rows_and_holds_none_of_their_text():
    row = {"homonym": "Zebra", "judged_meaning": "a crossing", "sentence": "Nothing of the kind."}
    other = read_corpus([row | {"homonym": "zebra", "sentence": "A zebra ran."}])
    findings = validate(read_corpus([row]), "optional", [other])
    summaries = [finding.summary() for finding in findings]
    assert [summary["first"] for summary in summaries if summary["rows"]] == [["item 1"]] * 2
    assert not re.search("zebra|crossing|nothing", json.dumps(summaries), re.IGNORECASE)


def test_a_homonym_that_spells_a_number_is_compared_as_text(capsys):
    row = {"homonym": "007", "judged_meaning": "a spy", "sentence": "Call 007 now."}
    validate(read_corpus([row]), "optional", [read_corpus([row | {"sentence": "It was 007."}])])
    assert "no homonym is also in the rows\n  item 1: 007" in capsys.readouterr().err


def test_a_huge_file_is_refused_zipped_or_not(tmp_path):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        archive.writestr("predictions.jsonl", "{}")
        archive.filelist[0].file_size = MAX_BYTES + 1
    for name in ("big.json", "big.zip"):
        with pytest.raises(UserError, match="limit of 512 MB"):
            read_table(tmp_path / name)


def test_a_users_unlabelled_stories_are_valid(tmp_path, cli):
    (tmp_path / "mine.csv").write_text(
        'Homonym,Judged meaning,Sentence\nyard,a lawn,"A yard, too."'
    )
    assert cli("validate", tmp_path / "mine.csv").out.startswith("valid: 1 unlabelled rows")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cut=st.integers(0, len(TEXT) - 1), junk=st.binary(max_size=4))
def test_a_file_cut_anywhere_is_refused_cleanly(tmp_path, cut, junk):
    (tmp_path / "cut.json").write_bytes(TEXT[: min(cut, len(TEXT) - 20)].encode() + junk)
    with pytest.raises(UserError, match=r"cut\.json"):
        read_corpus(tmp_path / "cut.json")
