"""The summary, and the tables and figures that `export` writes."""

import csv

from stages.report.render import escape_markdown, interval
from stages.report.tables import leaderboard_tables
from stages.stats.intervals import Estimate
from tests.html.written import NAME


def test_names_stay_text_in_markdown_csv_and_latex(study):
    assert r"| =1+1\|&lt;b&gt;x&lt;/b&gt; |" in (study.pages / "summary.md").read_text()
    assert escape_markdown("_a_b [c](d)\n*") == r"\_a_b \[c\](d) \*"
    tables = leaderboard_tables(study.entries(), ["test"], None, {})
    assert f"'{NAME}" in [row["system"] for row in csv.DictReader(tables[".csv"].splitlines())]
    assert r"=1+1\textbar{}\textless{}b" in tables[".tex"]


def test_an_interval_that_only_just_holds_zero_shows_it():
    assert interval(Estimate(0.002, -0.0003, 0.005), signed=True) == "−0.000 to +0.005"
    assert interval(Estimate(0.0, -0.0, 0.0), signed=True) == "+0.000 to +0.000"


def test_export_writes_tables_vector_figures_and_provenance(workspace):
    workspace.run("ambistory", "export", "paper")
    combined = workspace.json("reports/metrics/dynaord.json")["dev"]["combined"]
    table = workspace.text("paper/leaderboard.tex")
    assert all(part in table for part in (r"\toprule", "calibrated &", f"{combined:.3f}"))
    assert str(combined) in workspace.text("paper/leaderboard.csv")
    figure = (workspace / "paper/figures/dynaord_loss_weights.pdf").read_bytes()
    assert figure.startswith(b"%PDF")
    assert b"/Subtype /Image" not in figure
    assert workspace.json("paper/provenance.json")["systems"]["dynaord"]["seed"] == 42


def test_the_tables_footnote_names_outside_data_and_other_rows_text(study):
    rows = {entry.name: entry for entry in study.entries()}
    plain, marked = (
        leaderboard_tables([rows[name]], ["dev"], None, {})[".tex"] for name in ("rival", "best")
    )
    assert "dagger" not in plain
    assert r"best$^{\dagger\ddagger}$ &" in marked
    assert r"$\dagger$ Uses outside data (SemCor). $\ddagger$ Uses other rows' text." in marked
