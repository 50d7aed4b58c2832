import csv
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from stages import report
from stages.html.render import escape_markdown
from stages.workspace import paths
from tests.support import missing

HOSTILE = "</script><img src=x onerror=alert(1)> | =1+1 $x^$"
NAME = "=1+1|<b>x</b>"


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


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not path:
        missing("Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def test_the_report_opens_from_disk_and_fits_a_phone(page, hostile):
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto((hostile / "reports/index.html").as_uri())
    names = page.locator(".board tbody th a").all_inner_texts()
    assert NAME in names
    assert names[-1] == "constant"
    assert page.locator("svg").count() > 20
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("link", name="Story explorer").click()
    assert page.title() == "ambistory: Story explorer"


def test_the_explorers_controls(page, hostile):
    page.goto((hostile / "reports/explorer.html").as_uri())

    def column(position):
        return page.locator(f"#rows td:nth-child({position})").all_inner_texts()

    errors = list(map(float, column(6)))
    assert (len(errors), errors) == (30, sorted(errors, reverse=True))
    page.select_option("#sort", "smallest")
    assert list(map(float, column(6))) == sorted(errors)
    page.fill("#error", "1")
    assert len(column(6)) == sum(error >= 1 for error in errors) < 30
    page.fill("#error", "0")
    page.select_option("#system", "constant")
    assert len(set(column(5))) == 1
    page.select_option("#split", "test")
    assert "mouse" in column(1)
    page.select_option("#split", "dev")
    page.fill("#homonym", "JAM")
    assert column(1) == ["jam"] * 6
    page.locator("#rows button").first.click()
    assert page.inner_text("#story-sentence") == HOSTILE
    assert page.locator("#story-rows tr").count() == 6
    assert "5 5 5 4 5" in page.inner_text("#story-rows")
    assert page.locator("img").count() == 0


def test_names_stay_text_in_markdown_csv_and_latex(hostile, cli, monkeypatch):
    assert r"| =1+1\|&lt;b&gt;x&lt;/b&gt; |" in (hostile / "reports/summary.md").read_text()
    assert escape_markdown("_a_b [c](d)\n*") == r"\_a_b \[c\](d) \*"
    monkeypatch.chdir(hostile.root)
    cli("export", "out")
    table = (hostile / "out/leaderboard.csv").read_text().splitlines()
    assert f"'{NAME}" in [row["system"] for row in csv.DictReader(table)]
    assert r"=1+1\textbar{}\textless{}b" in (hostile / "out/leaderboard.tex").read_text()
