"""What every chart shares: its style, its size, and becoming small inline SVG."""

import io
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY, INK, RED = "#2456a6", "#d9730d", "#8a919c", "#1c2330", "#c0392b"
GRID = "#e6e8ec"
# In inches. With 9 pt text, a NARROW chart's is at least 11 px on any phone of 360 px or more.
NARROW, WIDE = 3.5, 9.0
RIGHT = 0.34  # half of a label such as "−0.0075", whose tick may stand at the very end
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ambistory",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw within this: it has our style alone, so a user's matplotlibrc changes no byte."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        yield


def panel(
    x: str,
    y: str,
    size: tuple[float, float] = (NARROW, 2.5),
    left: float = 0.7,
    bottom: float = 0.48,
    right: float = RIGHT,
    top: float = 0.34,
) -> tuple[Figure, Axes]:
    """An empty chart with these axis labels.

    Its size and margins are in inches, since working margins out would take as long as drawing.
    """
    figure, (width, height) = Figure(size), size
    box = (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    axes = figure.add_axes(box)
    axes.set(xlabel=x, ylabel=y)
    axes.locator_params(nbins=4 if width == NARROW else 9)
    return figure, axes


def add_key(figure: Figure, title: str | None = None) -> None:
    """Put a legend of everything that has a label above the chart."""
    figure.legend(loc="upper center", ncols=4, borderaxespad=0.1, title=title)


def wrapped(name: str, letters: int) -> str:
    """A name broken into lines of at most this many letters."""
    return "\n".join(textwrap.wrap(name, letters))


def as_svg(figure: Figure) -> str:
    """A figure as SVG for a page, without ids, white space, fonts and hundredths of a point."""
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    svg = text.getvalue()[text.getvalue().index("<svg") :]
    svg = re.sub(r"<defs>\s*<style.*?</defs>", "", svg, flags=re.DOTALL)

    def shorter(tag: re.Match[str]) -> str:
        short = re.sub(
            r"""^<g id="[^"]*"|font-family: [^;"]*;? ?""", lambda m: "<g" * (m[0][0] == "<"), tag[0]
        )
        short = re.sub(r' transform="rotate\(-0 [^"]*"', "", " ".join(short.split()))
        return re.sub(r"\d+\.\d{4,}", lambda number: f"{round(float(number[0]), 1):g}", short)

    return re.sub(r">\s+<", "><", re.sub(r"<[^>]+>", shorter, svg))
