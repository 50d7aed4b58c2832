"""changes.html and the comment, for a branch that does a little of everything."""

import pytest

from stages.core.files import write_text
from stages.report.comparison import Comparison, Staleness
from stages.runs.evidence import Verification, add_verification
from stages.runs.remedies import StaleResult
from stages.runs.results import Store
from stages.workspace import paths
from stages.workspace.snapshot import Snapshot
from tests.html.browsing import UNREADABLE, WIDTHS, said, visit
from tests.html.written import NAME, with_shipped_rows
from tests.workspaces import Workspace

STALE = StaleResult("rival", "trained", ["seed was 1, and is 2"], "ambistory update", 1, True, 1)


@pytest.fixture(scope="module")
def branch(tmp_path_factory):
    written = with_shipped_rows(tmp_path_factory.mktemp("branch"))
    for name in ("up", "down", "gone"):
        written.trained(name, 1.5)
    written.store()
    git = Workspace(written.root).git
    git("init", "--initial-branch=main")
    git("add", "params.yaml", "reports")
    git("-c", "user.name=t", "-c", "user.email=t@localhost", "commit", "--message", "The base")

    written.trained("up", 0.9)
    written.trained("down", 3)
    del written.params["systems"]["gone"]
    written.imported("mine", written.noisy("mine", 0.1))
    written.imported(NAME, written.noisy(NAME, 3))
    written.imported("late", written.noisy("late", 0.5, ["test"]))
    written.combined("both", "mine", "flan")
    written.calibrated("both")
    found = {"commit": "abcdef123", "agreed": ["the weights"], "steps": {}}
    libraries = {"libraries": {"torch": "1"}, "new_libraries": {"torch": "2"}}
    carried = Verification(result=written.store().row("flan").fingerprint, **found, **libraries)
    add_verification(written.root / paths.verified("flan"), carried)

    written.base = Store.of(Snapshot("main", written.root))
    staleness = Staleness(stale=["rival"], stale_on_dev=["rival"], why_stale=[STALE])
    written.comparison = Comparison(written.base, written.store(), written.splits["dev"], staleness)
    write_text(written.root / "changes.html", written.comparison.page("changes.html"))
    return written


def lead(branch, name, over="best_calibrated"):
    ours, theirs = (branch.score(row, "dev")["combined"] for row in (name, over))
    return f"{ours - theirs:+.3f}".replace("-", "−")


def line_of(page, table, name):
    return said(page, f'#{table} tr:has(> th:text-is("{name}"))')


@WIDTHS
def test_it_is_readable(page, branch, width):
    visit(page, branch.root / "changes.html", width)
    assert not page.get_by_text("flan, rival, best, best_calibrated").is_visible()
    assert page.evaluate(UNREADABLE) == []


def test_it_opens_with_a_verdict_on_every_row(page, branch):
    visit(page, branch.root / "changes.html")
    opening = said(page, "#opening")
    assert opening.startswith("New rows on dev, against best_calibrated, the top row of main: mine")
    expected = (
        f"both_calibrated ({lead(branch, 'both_calibrated')} at one seed)",
        f"are better; {NAME} ({lead(branch, NAME)} at one seed, uncalibrated) is worse.",
        "late is new, with nothing to compare on dev.",
        "On dev, up (+",
        "got better; down (−",
        "got worse; gone was removed. 1 result was carried over.",
    )
    assert [words for words in expected if words not in opening] == []


def test_each_kind_of_row_has_its_line(page, branch):
    visit(page, branch.root / "changes.html")
    mine = line_of(page, "new", "mine")
    assert f"better {lead(branch, 'mine')} against best_calibrated" in mine
    assert "only best_calibrated is calibrated" in mine
    assert f"better {lead(branch, 'mine', 'best')} against best (" in mine
    assert line_of(page, "new", "both_calibrated").count("against") == 1
    assert "test only" in line_of(page, "new", "late")
    for name, verdict in (("up", "better"), ("down", "worse"), ("gone", "removed")):
        assert line_of(page, "changed", name).startswith(f"{name} {verdict}")
    assert "made these results stale: rival." in said(page, ".notice")
    assert said(page, "#stale + p") == "rival: seed was 1, and is 2. Run ambistory update."
    assert "flan From abcdef1 and torch 1 to 2. Equal: the weights." in said(page, "main")
    assert "+ combined.both: the mean of mine and flan" in said(page, "pre")
    assert "members" not in said(page, "pre")


def test_the_comment_and_the_json_say_the_same(branch):
    found = branch.comparison.as_json()
    comment, mine = found["markdown"], found["changes"][0]
    assert comment.startswith("**New rows on dev, against best_calibrated, the top row of main:")
    assert f"| {lead(branch, 'mine')} | +0." in comment
    assert "<b>" not in comment.partition("```")[0]
    new_rows = comment[comment.index("| new row") :].partition("\n\n")[0]
    assert {line.replace(r"\|", "").count("|") for line in new_rows.splitlines()} == {7}
    against = [(other["name"], other["verdict"]) for other in mine["against"]]
    assert (mine["verdict"], against) == (
        "new",
        [("best_calibrated", "better"), ("best", "better")],
    )


def test_without_the_labels_a_new_row_has_a_difference_and_no_verdict(branch):
    mine = Comparison(branch.base, branch.store(), None, Staleness()).changes[0].against[0]
    assert f"{mine.difference.value:+.3f}" == lead(branch, "mine")
    assert mine.verdict == "no verdict: their dev data is not in data/prepared"
