import csv
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from stages import report
from stages.report.leaderboard import leaderboard
from stages.report.render import escape_markdown, interval
from stages.report.tables import leaderboard_tables
from stages.stats.intervals import Estimate
from stages.stats.splits import scored_splits
from stages.workspace import paths
from stages.workspace.snapshot import Snapshot
from tests.support import ROOT

HOSTILE = "</script><img src=x onerror=alert(1)> | =1+1 $x^$"
NAME = "=1+1|<b>x</b>"
COMMITTED = ROOT / "reports/index.html"
WIDTHS = pytest.mark.parametrize("width", [390, 1280])
# Every piece of text that is too small, or that leaves the screen or its chart.
UNREADABLE = """() => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  const faults = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const element = node.parentElement, range = document.createRange();
    const svg = element.closest("svg");
    range.selectNode(node);
    const box = (svg ? element : range).getBoundingClientRect();
    if (!node.data.trim() || !box.width) continue;
    const frame = (svg ?? element.closest("dialog") ?? document.body).getBoundingClientRect();
    const scale = svg ? frame.width / svg.viewBox.baseVal.width : 1;
    if (parseFloat(getComputedStyle(element).fontSize) * scale < 11)
      faults.push(`small: ${node.data}`);
    const outside = box.left < frame.left - 1 || box.right > frame.right + 1;
    if (outside || (svg && (box.top < frame.top - 1 || box.bottom > frame.bottom + 1)))
      faults.push(`cut: ${node.data}`);
  }
  for (const cell of document.querySelectorAll("tbody td"))
    if (cell.textContent.trim() && !cell.checkVisibility() && !cell.closest("dialog:not([open])"))
      faults.push(`hidden: ${cell.textContent}`);
  return document.documentElement.scrollWidth > innerWidth ? ["too wide", ...faults] : faults;
}"""


@pytest.fixture(scope="module")
def hostile(finished, tmp_path_factory):
    """A report in which one story and one system's name are markup, a table cell and a formula."""
    workspace = finished.copy(tmp_path_factory.mktemp("hostile") / "workspace")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(workspace.root)
        dev = pd.read_parquet(paths.prepared("dev"))
        dev.loc[dev["homonym"] == "jam", "sentence"] = HOSTILE
        dev.to_parquet(paths.prepared("dev"))
        for folder in ("predictions", "runs"):
            shutil.copytree(f"reports/{folder}/dynaord", f"reports/{folder}/{NAME}")
        workspace.set(systems=workspace.params()["systems"] | {NAME: {"family": "dynaord"}})
        report.main()
    return workspace


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def visit(page, file, width=1280, fragment=""):
    page.set_viewport_size({"width": width, "height": 720})
    page.goto(file.as_uri() + fragment)


@WIDTHS
def test_the_first_screen_answers_the_question(page, width):
    visit(page, COMMITTED, width)
    assert COMMITTED.stat().st_size < 2 * 10**6
    answer = page.locator(".answer")
    assert sum(answer.bounding_box()[key] for key in ("y", "height")) <= 720
    best, *others = re.findall(
        r"^\| (\w+) \| \*\*", (ROOT / "reports/summary.md").read_text(), re.MULTILINE
    )
    system = best.removesuffix("_calibrated")  # a row and its calibration are no rivals
    runner_up = next(name for name in others if name.removesuffix("_calibrated") != system)
    said = (f"{best} is the best", f"lead over {runner_up} is", "GPT-4o", "0.733", "0.882", "0.834")
    assert [words for words in said if words not in answer.inner_text()] == []


@WIDTHS
def test_no_text_is_cut_hidden_or_too_small(page, hostile, width):
    for file in (COMMITTED, hostile / "reports/index.html"):
        visit(page, file, width)
        assert page.evaluate(UNREADABLE) == []
    for story in ("", "&story=0"):
        visit(page, hostile / "reports/explorer.html", width, f"#beside=dynaord_calibrated{story}")
        assert page.evaluate(UNREADABLE) == []
    page.add_style_tag(content="h2 { font-size: 10px }")
    assert page.evaluate(UNREADABLE) != []


def test_what_changed_is_readable(page, quick):
    quick.set(**{"systems.noisy.noise": 0.1})
    quick.run("dvc", "repro", "score_dev@noisy")
    quick.run("ambistory", "changes")
    for width in (390, 1280):
        visit(page, quick / "reports/changes.html", width)
        assert page.inner_text("h1").startswith("On dev, noisy (")
        assert not page.get_by_text("constant").is_visible()
        assert page.evaluate(UNREADABLE) == []


def test_a_link_to_a_system_lands_on_its_name(page):
    visit(page, COMMITTED, 390)
    page.get_by_role("link", name="ser_bert").click()
    assert 0 <= page.locator("#system-ser_bert summary").bounding_box()["y"] < 50
    page.locator("#system-ser_bert svg").first.wait_for()


def test_the_link_to_the_explorer_opens_it_or_says_how_to_build_it(page, hostile, tmp_path):
    visit(page, hostile / "reports/index.html")
    assert NAME in page.locator(".board tbody th a").all_inner_texts()
    page.get_by_role("link", name="Story explorer").click()
    page.wait_for_url("**/explorer.html")
    visit(page, shutil.copy(COMMITTED, tmp_path / "index.html"))
    page.get_by_role("link", name="Story explorer").click()
    page.wait_for_url("**/index.html#explorer")
    assert "make update" in page.inner_text("#explorer + p")


def column(page, label):
    return page.locator(f'#rows td[data-label="{label}"]').all_inner_texts()


def test_the_explorers_controls(page, hostile):
    visit(page, hostile / "reports/explorer.html")
    errors = list(map(float, column(page, "Error")))
    assert (len(errors), errors) == (30, sorted(errors, reverse=True))
    page.select_option("#sort", "smallest")
    assert list(map(float, column(page, "Error"))) == sorted(errors)
    page.fill("#error", "1")
    assert len(column(page, "Error")) == sum(error >= 1 for error in errors) < 30
    page.fill("#error", "0")
    page.select_option("#system", "constant")
    assert len(set(column(page, "constant"))) == 1
    page.select_option("#beside", "dynaord")
    page.select_option("#sort", "disagreement")
    gaps = list(map(float, column(page, "Apart")))
    assert gaps == sorted(gaps, reverse=True) != gaps[::-1]
    page.fill("#search", "17")
    assert column(page, "Id") == ["17"]
    page.fill("#search", "ONERROR")
    assert column(page, "Homonym") == ["jam"] * 6
    page.locator("#rows button").first.click()
    assert page.inner_text("#story-sentence") == HOSTILE
    assert page.locator("#story-rows tr").count() == 6
    assert page.locator("#story-headings th").all_inner_texts()[-2:] == ["constant", "dynaord"]
    assert "5 5 5 4 5" in page.inner_text("#story-rows")
    assert page.locator("img").count() == 0


def test_back_reload_and_a_pasted_link_keep_the_explorers_state(page, hostile):
    def shown():
        controls = [page.input_value(f"#{name}") for name in ("system", "split", "error")]
        return controls, column(page, "Id"), column(page, "dynaord")

    visit(page, hostile / "reports/explorer.html")
    page.select_option("#system", "dynaord")
    page.select_option("#split", "test")
    page.fill("#error", "1")
    chosen, address = shown(), page.url
    assert (chosen[0], 0 < len(chosen[2]) < 30) == (["dynaord", "test", "1"], True)
    page.get_by_role("link", name="Results").click()
    page.go_back()
    assert shown() == chosen
    page.reload()
    assert shown() == chosen
    page.locator("#rows button").first.click()
    page.go_back()
    page.locator("#story").wait_for(state="hidden")
    page.goto("about:blank")
    page.goto(address)
    assert shown() == chosen


def test_names_stay_text_in_markdown_csv_and_latex(hostile):
    assert r"| =1+1\|&lt;b&gt;x&lt;/b&gt; |" in hostile.text("reports/summary.md")
    assert escape_markdown("_a_b [c](d)\n*") == r"\_a_b \[c\](d) \*"
    entries = leaderboard(Snapshot(root=hostile.root), scored_splits(hostile.root))
    tables = leaderboard_tables(entries, ["test"], None, {})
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


def test_the_tables_footnote_names_outside_data_and_other_rows_text(hostile):
    entry, *_ = leaderboard(Snapshot(root=hostile.root), scored_splits(hostile.root), ["dynaord"])
    member = {"outside_data": ["SemCor"], "reads_other_rows": True}
    mixed = replace(entry, run={"members": {"a": member}, "weights": {"a": 1}})
    plain, marked = (leaderboard_tables([e], ["dev"], None, {})[".tex"] for e in (entry, mixed))
    assert "dagger" not in plain
    assert r"dynaord$^{\dagger\ddagger}$ &" in marked
    assert r"$\dagger$ Uses outside data (SemCor). $\ddagger$ Uses other rows' text." in marked


def test_no_lead_at_one_seed_is_called_real(page):
    visit(page, COMMITTED)
    assert re.search("is (beyond|within) noise at one seed", page.inner_text("#lead"))
