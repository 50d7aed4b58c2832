"""Looking at a page as a reader does."""

import pytest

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


def visit(page, file, width=1280, fragment=""):
    page.set_viewport_size({"width": width, "height": 720})
    page.goto(file.as_uri() + fragment)


def said(page, selector):
    """An element's text, on one line."""
    return " ".join(page.inner_text(selector).split())
