"""Stories as Excel, pandas and people save them."""

import io
import json
import subprocess
import sys
import zipfile
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from stages.core.errors import UserError
from stages.inputs.corpus import read_corpus
from stages.inputs.limits import MAX_ROWS, TextLimits
from stages.inputs.readers import read_table
from stages.inputs.table import as_table
from tests.support import ROOT, SAMPLE, sample_rows

SORTED = pd.DataFrame.from_dict(sample_rows("dev"), orient="index").sort_values("judged_meaning")
HEADER = "homonym,judged_meaning,sentence"
reusing = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def under_a_title(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["My notes"]}).to_excel(book, sheet_name="Notes", index=False)
        SORTED.to_excel(book, sheet_name="Stories", startrow=3, startcol=1)


WRITERS = {
    "a.csv": SORTED.to_csv,
    "twice.csv": lambda path: pd.read_csv(io.StringIO(SORTED.to_csv())).to_csv(path),
    "cp1252.csv": lambda path: SORTED.to_csv(path, encoding="cp1252"),
    "utf16.txt": lambda path: SORTED.to_csv(path, sep="\t", encoding="utf-16"),
    "a.xlsx": SORTED.to_excel,
    "titled.xlsx": under_a_title,
    "a.parquet": SORTED.to_parquet,
    "named.parquet": SORTED.rename_axis("id").to_parquet,
    "a.json": SORTED.to_json,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_sorted_frame_keeps_its_ids_in_every_format(name, tmp_path):
    WRITERS[name](tmp_path / name)
    corpus = read_corpus(tmp_path / name)
    assert ([row.id for row in corpus.rows], corpus.unread) == (list(SORTED.index), [])
    pd.testing.assert_frame_equal(as_table(corpus), as_table(read_corpus(SAMPLE / "dev.json")))


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "rows").write_bytes(text.encode(encoding))
        return read_corpus(tmp_path / "rows")

    return from_text


@reusing
@given(st.text("aZ é€’“—ÃÂ£ñ中😀", min_size=1), st.sampled_from(["utf-8", "utf-16", "utf-8-sig"]))
def test_unicode_is_never_taken_for_another_encoding(read, text, encoding):
    (row,) = read(f"{HEADER}\nbat,club,x{text}x", encoding).rows
    assert row.story.sentence == " ".join(f"x{text}x".split())


@reusing
@given(st.lists(st.sampled_from(["Zoë’s", "café", "£5", "€", "“a”", "—", "naïve"]), min_size=1))
def test_windows_text(read, words):
    (row,) = read(f"{HEADER}\nbat,club,{' '.join(words)}", "cp1252").rows
    assert row.story.sentence == " ".join(words)


@reusing
@given(
    st.lists(st.text('ab"\t\n,;', min_size=1).map("x{}y".format), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_cell_that_pandas_quotes_is_read_back(read, sentences, delimiter):
    frame = pd.DataFrame({"homonym": "bat", "sentence": sentences, "judged_meaning": "club"})
    rows = read(frame.to_csv(sep=delimiter, index=False)).rows
    assert [row.story.sentence for row in rows] == [" ".join(text.split()) for text in sentences]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (f"PKU rows,,\n{HEADER}\nbat,club,A bat.", ["A bat."]),
        (f"[Draft] rows\n{HEADER}\nbat,club,A bat.", ["A bat."]),
        (
            f"{HEADER}\nbat,club,A bat.\n\ufeff{HEADER.title()}\nbat,club,My bat.",
            ["A bat.", "My bat."],
        ),
        (f"{HEADER}\nsentence,a term,A sentence.", ["A sentence."]),
        (
            'homonym\tjudged_meaning\tsentence\nbat\tclub\t"A bat,\nbat\tclub\t"Go," I said. Go."',
            ['"A bat,', '"Go," I said. Go."'],
        ),
    ],
)
def test_titles_repeated_headers_and_dialogue(read, text, sentences):
    assert [row.story.sentence for row in read(text).rows] == sentences


ROW = {"homonym": "bat", "judged_meaning": "club", "sentence": "A bat."}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{HEADER},ending\nbat,A bat.,It fell.\nbat,club,A bat.,\n", "line 2 has 3 cells under 4"),
        (f"{HEADER}\nbat,a,A bat.\nsentence,homonym,judged_meaning\n", "line 3 is a second header"),
        ("word,sense,text\nbat,club,A bat.", "missing: homonym, judged_meaning, sentence.*'word'"),
        ("My rows\nword;sense;sentence\nbat;club;A bat.", "missing: homonym, judged_meaning\\. "),
        (
            f"{HEADER},Intro\nbat,club,A bat.,It was late.",
            "sentences in 'Intro'.*precontext.*empty",
        ),
        (f"{HEADER},,ending\nbat,a,A bat.,It was late.,", "sentences in 'unnamed column 4'"),
        (
            json.dumps([ROW | {"precontext": "It rained."}, ROW | {"intro": "It was late."}]),
            "sentences in 'intro'",
        ),
        (json.dumps({"3": ROW | {"id": "x9"}}), "key '3' has the id 'x9'"),
        (f",Unnamed: 0,{HEADER}\n1,4,bat,a,A bat.\n0,9,bat,b,A bat.", "name one of them `id`"),
        ("\n".join([json.dumps(ROW), '{"x":' + "[" * 32 + "]" * 32 + "}"]), "nested more than 32"),
        (json.dumps([ROW] * 20_000)[:-1] + "," + "[" * 32 + "]" * 33, "nested more than 32"),
        ("h\0o\0m\0", "save the file as UTF-8"),
    ],
    ids=lambda value: value[-30:],
)
def test_an_ambiguous_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_unread_columns_are_named_and_counted(tmp_path, cli):
    (tmp_path / "a.csv").write_text(
        f",{HEADER},precontext,ending,example_sentence,My Score,Why,nonsensical\n"
        + "0,bat,club,A bat.,,,,9,It fits the story well.,False\n" * 2
    )
    printed = cli("validate", tmp_path / "a.csv")
    assert "not read: 'unnamed column 1', 'My Score', 'Why'\n" in printed.err
    assert printed.out == "valid: 2 unlabelled rows, 1 homonyms, 1 warnings\n"


def test_two_tables_in_a_workbook_and_damaged_files_are_refused(tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for sheet in ("train", "dev"):
            SORTED.to_excel(book, sheet_name=sheet)
    with zipfile.ZipFile(tmp_path / "broken.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<")
    (tmp_path / "cut.parquet").write_bytes(SORTED.to_parquet()[:500])
    for name, message in [("two.xlsx", "train, dev each"), ("broken.xlsx", "cannot be read")]:
        with pytest.raises(UserError, match=message):
            read_table(tmp_path / name)
    with pytest.raises(UserError, match="Parquet file cannot be read"):
        read_table(tmp_path / "cut.parquet")


def test_a_stray_cell_in_a_sheets_far_corner_is_named(tmp_path):
    book = Workbook()
    for row in (HEADER.split(","), ["bat", "club", "A bat."]):
        book.active.append(row)
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="row 1048576 has 16384 cells under 3 headings"):
        read_table(tmp_path / "a.xlsx")


BOMBS = {
    "CSV": (b"id,prediction\n", b"0,1\n"),
    "JSON Lines": (b"", b'{"id":0}\n'),
    "array": (b"[", b"{},"),
    "mapping": (b"{", b'"0":1,'),
    "columns": (b'{"id":{', b'"0":1,'),
    "broken lines": (b"", b'{"id":0\n'),
    "a long line after a broken one": (b'{"id":0}\n{"id":1\n[', b"{},"),
    "NaN": (b"[0,", b"NaN,"),
    # One of this bullet's two bytes is a quotation mark.
    "UTF-16": ('["•",'.encode("utf-16"), "{},".encode("utf-16")[2:]),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("layout", BOMBS)
def test_millions_of_short_rows_are_refused_within_a_gigabyte(layout, tmp_path):
    start, row = BOMBS[layout]
    with zipfile.ZipFile(tmp_path / "p.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("predictions.jsonl", start + row * 10**7)
    capped = ["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh", sys.executable, "-m", "stages.cli"]
    command = [*capped, "score", tmp_path / "p.zip", "--gold", SAMPLE / "dev.json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.stderr.endswith("longer than the limit of 250,000 rows\n")


def test_the_limit_on_rows_is_exact(tmp_path):
    (tmp_path / "p.csv").write_text("id,prediction\n" + "0,1\n" * MAX_ROWS + ",\n" * 10**4)
    assert len(read_table(tmp_path / "p.csv").rows) == MAX_ROWS
    pd.DataFrame({"id": range(MAX_ROWS + 1), "prediction": 1}).to_parquet(tmp_path / "p.parquet")
    (tmp_path / "p.csv").write_text("id,prediction\n" + "0,1\n" * (MAX_ROWS + 1))
    for name in ("p.csv", "p.parquet"):
        with pytest.raises(UserError, match="250,000 rows"):
            read_table(tmp_path / name)


@given(
    st.lists(st.text('\\"[]{},a•') | st.floats(), min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["array", "lines"]),
    st.integers(2, 9),
)
def test_rows_are_counted_exactly_wherever_a_chunk_ends(values, encoding, layout, size):
    rows = [json.dumps({"x": value}, ensure_ascii=False) for value in values]
    data = (f"[{','.join(rows)}]" if layout == "array" else "\n".join(rows)).encode(encoding)

    def check(most_rows):
        limits = TextLimits("rows", data[:size])
        with patch("stages.inputs.limits.MAX_ROWS", most_rows):
            for start in range(0, len(data), size):
                limits.check(data[start : start + size])

    check(len(rows))
    with pytest.raises(UserError, match="longer than the limit"):
        check(len(rows) - 1)


def test_the_limit_on_nesting_is_exact(read):
    def nested(levels):  # the array and the row are two of them
        return json.dumps([ROW | {"x": "?"}]).replace(
            '"?"', "[" * (levels - 2) + "]" * (levels - 2)
        )

    assert len(read(nested(32)).rows) == 1
    for levels in (33, 10**7):
        with pytest.raises(UserError, match="nested more than 32"):
            read(nested(levels))


def test_a_title_in_brackets_does_not_make_a_long_table_json(read):
    assert (
        len(read(f"[Draft] rows\n{HEADER}\n" + f"bat,club,A bat.{',' * 100}\n" * 3000).rows) == 3000
    )


def test_a_line_of_millions_of_cells_is_refused_before_it_is_split(read):
    with pytest.raises(UserError, match="limit of 1,000 columns"):
        read(f"{HEADER}\n" + "a," * 3 * 10**6)


def test_a_long_line_after_a_broken_one_is_not_parsed(read):
    with pytest.raises(UserError, match="1 line is not JSON:\n  line 2"):
        read('{"id":0}\n{"id":1\n[' + "{}," * 10**6 + "{}]")
