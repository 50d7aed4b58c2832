"""The figures. They show aggregates only, since a row's human rating must stay out of git."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..core.metrics import correct
from ..core.stories import Label
from ..results.intervals import Estimate

BLUE, ORANGE, GREY, GREEN, RED = "#2456a6", "#d9730d", "#8a919c", "#1d7a4d", "#c0392b"
GROUPS = {"positive": BLUE, "neutral": GREY, "negative": ORANGE}
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ambistory",
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    "legend.fontsize": 8,
}
Curves = Sequence[dict[str, Any]]


@contextmanager
def styled() -> Iterator[None]:
    """Our style alone, so that a user's matplotlibrc changes no byte."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        yield


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]


def _panel(x: str, y: str, size: tuple[float, float] = (3.7, 2.6)) -> tuple[Figure, Axes]:
    figure = Figure(size)
    axes = figure.add_axes((0.17, 0.18, 0.8, 0.7))
    axes.set(xlabel=x, ylabel=y)
    return figure, axes


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, columnspacing=1)


def intervals(
    rows: Mapping[str, Sequence[Estimate]],
    series: Sequence[str],
    label: str,
    marks: dict[str, float],
) -> Figure:
    """A dot and a bar for each estimate, with a diamond at each published mark."""
    figure = Figure((7.2, 1 + 0.32 * len(rows)), layout="constrained")
    axes = figure.add_subplot(xlabel=label)
    for k, (name, colour) in enumerate(zip(series, (BLUE, ORANGE), strict=False)):
        heights = np.arange(len(rows)) + (k - (len(series) - 1) / 2) * 0.28
        value, low, high = np.array(
            [(row[k].value, row[k].low, row[k].high) for row in rows.values()], dtype=float
        ).T
        axes.hlines(heights, low, high, colour, linewidth=1.6)
        axes.plot(value, heights, "o", color=colour, markersize=4.5, label=name)
    if marks:
        heights = np.array([list(rows).index(name) + 0.14 for name in marks])
        axes.plot(list(marks.values()), heights, "kD", mfc="none", ms=5, label="published test")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.grid(axis="x", color="#e6e8ec")
    _legend(axes)
    return figure


def curves(points: Curves, keys: dict[str, str], label: str, chosen: int) -> Figure:
    figure, axes = _panel("epoch", label)
    epochs, marker = [point["epoch"] for point in points], "o" if len(points) < 15 else ""
    for (name, key), colour in zip(keys.items(), (GREY, BLUE), strict=True):
        values = np.array([point[key] for point in points], dtype=float)
        axes.plot(epochs, values, color=colour, marker=marker, markersize=4, label=name)
    axes.axvline(chosen, color=ORANGE, linestyle=":", label="chosen")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    _legend(axes)
    return figure


def distributions(predictions: Sequence[float], labels: Sequence[Label]) -> Figure:
    figure, axes = _panel("rating", "rows")
    edges = np.arange(0.9, 5.4, 0.4)  # means of five ratings fall between these
    true, _ = np.histogram([label.average for label in labels], edges)
    axes.stairs(true, edges, fill=True, color="#d5d9e0", label="human mean")
    predicted, _ = np.histogram(np.clip(predictions, 1, 5), edges)
    axes.stairs(predicted, edges, color=BLUE, linewidth=1.8, label="predicted")
    _legend(axes)
    return figure


def error_by_rating(predictions: Sequence[float], labels: Sequence[Label]) -> Figure:
    figure, axes = _panel("human mean, rounded", "absolute error")
    means = np.asarray(labels)[:, 0]
    errors = np.abs(np.asarray(predictions) - means)
    groups = [errors[np.floor(means + 0.5) == rating] for rating in range(1, 6)]
    axes.boxplot(groups, showfliers=False, medianprops={"color": BLUE, "linewidth": 2})
    return figure


def agreement(predictions: Sequence[float], labels: Sequence[Label]) -> Figure:
    """Rows that are and are not within one sd, as bubbles on a half-point grid."""
    figure, axes = _panel("human mean", "predicted")
    cells = np.round(2 * np.column_stack([np.asarray(labels)[:, 0], predictions])) / 2
    hits = correct(predictions, labels)
    for mask, name, colour, shift in ((hits, "within", BLUE, -0.06), (~hits, "outside", RED, 0.06)):
        places, counts = np.unique(cells[mask], axis=0, return_counts=True)
        area, x, y = 2200 * counts / len(cells), places[:, 0] + shift, places[:, 1]
        axes.scatter(x, y, area, colour, alpha=0.6, linewidths=0)
        axes.plot([], [], "o", color=colour, alpha=0.6, label=f"{name} ({mask.mean():.0%})")
    axes.plot([1, 5], [1, 5], color=GREY, linewidth=0.7)
    axes.set(xlim=(0.6, 5.4), ylim=(0.6, 5.4))
    _legend(axes)
    return figure


def errors_by_split(errors: Mapping[str, Sequence[float]]) -> Figure:
    figure, axes = _panel("predicted minus human mean", "share of rows")
    edges = np.arange(-4, 4.1, 0.5)
    for (name, values), colour in zip(errors.items(), (BLUE, ORANGE), strict=False):
        share = np.histogram(np.clip(values, -4, 4), edges)[0] / len(values)
        axes.stairs(share, edges, color=colour, linewidth=1.6, label=name)
    _legend(axes)
    return figure


def by_word_class(cells: Sequence[dict[str, Any]], key: str, label: str) -> Figure:
    figure, axes = _panel("", label)
    classes = sorted({cell["context"] for cell in cells})
    for k, (group, colour) in enumerate(GROUPS.items()):
        found = {cell["context"]: cell[key] for cell in cells if cell["group"] == group}
        heights = np.array([found.get(name) for name in classes], dtype=float)
        axes.bar(np.arange(len(classes)) + (k - 1) * 0.27, heights, 0.27, color=colour, label=group)
    axes.set_xticks(range(len(classes)), classes, rotation=60)
    _legend(axes)
    return figure


def word_class_map(cells: Sequence[dict[str, Any]], key: str, group: str) -> Figure:
    """One group's heat map, on the colour scale of all three."""
    figure = Figure((3.7, 2.9), layout="constrained")
    axes = figure.add_subplot(xlabel="story word", ylabel="definition word")
    down, across = (sorted({cell[side] for cell in cells}) for side in ("definition", "context"))
    found = {(c["definition"], c["context"]): c[key] for c in cells if c["group"] == group}
    values = np.array([[found.get((row, column)) for column in across] for row in down], float)
    top = max(cell[key] or 0 for cell in cells)
    mesh = axes.pcolormesh(across, down, values, cmap="Blues", vmin=0, vmax=top)
    axes.tick_params(labelsize=7)
    axes.tick_params("x", rotation=60)
    bar = figure.colorbar(mesh, boundaries=np.linspace(0, top or 1, 11), format="%.2g")
    bar.ax.tick_params(labelsize=7)
    return figure
