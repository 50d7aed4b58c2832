"""The figures. They show aggregates only, since a row's human rating must stay out of git."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray

from ..core.metrics import correct
from ..core.stories import Label
from ..runs.results import Cell
from ..stats.intervals import Estimate
from .drawing import BLUE, GREY, GRID, INK, NARROW, ORANGE, RED, RIGHT, add_key, panel, wrapped

# The groups of rows that `stages.analyse` makes by their human mean, and its classes of words.
GROUPS = {"positive": "4 or more", "neutral": "in between", "negative": "2 or less"}
WORD_CLASSES = {
    "NNP": "name",
    "NN": "noun",
    "VB": "verb",
    "JJ": "adjective",
    "RB": "adverb",
    "PRP": "pronoun",
    "DT": "determiner",
    "IN": "preposition",
    "CD": "number",
    "W": "wh-word",
}
SPLITS = {"train": GREY, "dev": BLUE, "test": ORANGE}
Points = tuple[Sequence[float], Sequence[float | None]]
LETTER = 0.083  # inches, allowing for wide ones
CORNER: dict[str, Any] = {"fontsize": 9, "ha": "right"}


def _named_rows(
    names: Sequence[str], label: str, width: float, right: float = RIGHT
) -> tuple[Figure, Any]:
    """A panel with a line for each name, however long."""
    ticks = [wrapped(name, 19 if width == NARROW else 40) for name in names]
    lines = max(tick.count("\n") + 1 for tick in ticks)
    longest = max(len(line) for tick in ticks for line in tick.splitlines())
    size = (width, 0.85 + len(names) * (0.12 + 0.16 * lines))
    figure, axes = panel("", "", size, left=0.15 + LETTER * longest, right=right)
    figure.supxlabel(label, fontsize=9, y=0.05 / size[1])
    axes.set_yticks(range(len(names)), ticks)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x", color=GRID)
    return figure, axes


def intervals(
    rows: Mapping[str, Mapping[str, Estimate]],
    label: str,
    width: float,
    marks: Mapping[str, float] | None = None,
) -> Figure:
    """A dot and a bar for each row and split, with a diamond at each published mark.

    Without `marks` these are differences, and a line stands at 0.
    """
    figure, axes = _named_rows(list(rows), label, width)
    splits = [split for split in SPLITS if any(split in row for row in rows.values())]
    for k, split in enumerate(splits):
        heights = np.arange(len(rows)) + (k - (len(splits) - 1) / 2) * 0.32
        found = [row.get(split, Estimate(None)) for row in rows.values()]
        value, low, high = np.array([(x.value, x.low, x.high) for x in found], dtype=float).T
        axes.hlines(heights, low, high, SPLITS[split], linewidth=1.6)
        axes.plot(value, heights, "o", color=SPLITS[split], markersize=4.5, label=split)
    if marks:
        heights = np.array([list(rows).index(name) + 0.16 * (len(splits) - 1) for name in marks])
        style = {"color": INK, "mfc": "none", "ms": 5}
        axes.plot(list(marks.values()), heights, "D", label="published test", **style)
    if marks is None:
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.xaxis.set_major_locator(MaxNLocator(2 if width == NARROW else 8, symmetric=True))
    add_key(figure)
    return figure


class Cost(NamedTuple):
    """A row's estimated minutes of training, and the dev score that they bought."""

    name: str
    minutes: float
    score: float


def cost(rows: Sequence[Cost], width: float) -> Figure:
    """Dev scores from the longest training to the shortest. Each dot is on its own name's line."""
    rows = sorted(rows, key=lambda row: -row.minutes)
    figure, axes = _named_rows([row.name for row in rows], "combined score on dev", width, 0.62)
    axes.plot([row.score for row in rows], range(len(rows)), "o", color=BLUE, markersize=5)
    axes.grid(axis="y", color=GRID)
    axes.margins(x=0.1)
    minutes = [f"{row.minutes:.0f}" if row.minutes >= 10 else f"{row.minutes:.1f}" for row in rows]
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(rows)), minutes)
    right.spines["right"].set_visible(False)
    figure.suptitle("estimated minutes", x=0.99, y=1 - 0.15 / figure.get_figheight(), **CORNER)
    return figure


def curves(series: Mapping[str, Points], x: str, y: str, chosen: float | None) -> Figure:
    """Two training curves, with a line at the epoch or step that was chosen, if any was."""
    figure, axes = panel(x, y)
    for (name, (places, values)), colour in zip(series.items(), (GREY, BLUE), strict=True):
        marker = "o" if len(places) < 12 else ""
        axes.plot(places, np.array(values, float), color=colour, marker=marker, ms=4, label=name)
    if chosen is not None:
        axes.axvline(chosen, color=ORANGE, linestyle=":", label="chosen")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.yaxis.set_major_formatter("{x:.3g}")
    add_key(figure)
    return figure


def distributions(predictions: Sequence[float], labels: Sequence[Label]) -> Figure:
    """Histograms of the human means and of the predictions."""
    figure, axes = panel("rating", "rows")
    edges = np.arange(0.9, 5.4, 0.4)  # means of five ratings fall between these
    true, _ = np.histogram([label.average for label in labels], edges)
    axes.stairs(true, edges, fill=True, color="#d5d9e0", label="human mean")
    predicted, _ = np.histogram(np.clip(predictions, 1, 5), edges)
    axes.stairs(predicted, edges, color=BLUE, linewidth=1.8, label="predicted")
    axes.set_xticks(range(1, 6))
    add_key(figure)
    return figure


def error_by_rating(predictions: Sequence[float], labels: Sequence[Label]) -> Figure:
    """A box of the absolute errors for each rounded human mean."""
    figure, axes = panel("human mean, rounded", "absolute error")
    means = np.asarray(labels)[:, 0]
    errors = np.abs(np.asarray(predictions) - means)
    groups = [errors[np.floor(means + 0.5) == rating] for rating in range(1, 6)]
    drawn = axes.boxplot(
        groups,
        medianprops={"color": BLUE, "linewidth": 2},
        flierprops={"marker": ".", "markeredgecolor": "none", "markerfacecolor": RED},
    )
    for outliers in drawn["fliers"]:  # to a tenth, so that none gives one row's rating away
        tenths = np.unique(np.round(outliers.get_ydata(), 1))
        outliers.set_data(outliers.get_xdata()[: len(tenths)], tenths)
    drawn["medians"][0].set_label("median")
    drawn["boxes"][0].set_label("middle half")
    drawn["fliers"][0].set_label("outliers")
    add_key(figure)
    return figure


def _bubble_sizes(shares: ArrayLike) -> NDArray[np.float64]:
    """Diameters in points. A few sizes, each drawn once and reused, keep the page small."""
    return 1.5 * np.maximum(np.round(np.sqrt(2200 * np.asarray(shares)) / 1.5), 1)


def right_and_wrong(predictions: Sequence[float], labels: Sequence[Label]) -> Figure:
    """The rows that the task's accuracy counts as right and as wrong, on a half-point grid."""
    figure, axes = panel("human mean", "predicted", (NARROW, 2.8), bottom=0.78)
    cells = (
        np.round(2 * np.column_stack([np.asarray(labels)[:, 0], np.clip(predictions, 1, 5)])) / 2
    )
    hits = correct(predictions, labels)
    for mask, name, colour, shift in ((hits, "right", BLUE, -0.06), (~hits, "wrong", RED, 0.06)):
        places, counts = np.unique(cells[mask], axis=0, return_counts=True)
        sizes = _bubble_sizes(counts / len(cells))
        style: dict[str, Any] = {"color": colour, "alpha": 0.6, "mew": 0}
        for size in np.unique(sizes):
            x, y = places[sizes == size].T
            axes.plot(x + shift, y, "o", ms=size, clip_on=False, **style)
        axes.plot([], [], "o", label=f"{name} ({mask.mean():.0%})", **style)
    axes.plot([1, 5], [1, 5], color=GREY, linewidth=0.7)
    axes.set(xlim=(0.6, 5.4), ylim=(0.6, 5.4), xticks=range(1, 6), yticks=range(1, 6))
    add_key(figure)
    sizes_key = [
        Line2D([], [], ls="", marker="o", ms=_bubble_sizes([share])[0], color=GREY, label=text)
        for share, text in ((0.01, "1% of the rows"), (0.05, "5% of the rows"))
    ]
    figure.legend(handles=sizes_key, loc="lower center", ncols=2, borderaxespad=0.1)
    return figure


def errors_by_split(errors: Mapping[str, Sequence[float]]) -> Figure:
    """A histogram of the signed errors for each split."""
    figure, axes = panel("predicted minus human mean", "share of rows")
    edges = np.arange(-4, 4.1, 0.5)
    for name, values in errors.items():
        share = np.histogram(np.clip(values, -4, 4), edges)[0] / len(values)
        axes.stairs(share, edges, color=SPLITS[name], linewidth=1.6, label=name)
    add_key(figure)
    return figure


def _in_words(classes: Sequence[str]) -> list[str]:
    return [WORD_CLASSES.get(name, name) for name in classes]


def by_word_class(cells: Sequence[Cell], key: str, label: str) -> Figure:
    """One statistic of the analysis, named by `key`, for each part of speech in the story."""
    figure, axes = panel("", label, (NARROW, 3), left=0.8, bottom=0.85, top=0.5)
    classes = sorted({cell.context for cell in cells})
    for k, (group, colour) in enumerate(zip(GROUPS, (BLUE, GREY, ORANGE), strict=True)):
        found = {cell.context: getattr(cell, key) for cell in cells if cell.group == group}
        heights = np.array([found.get(name) for name in classes], dtype=float)
        places = np.arange(len(classes)) + (k - 1) * 0.22
        axes.plot(places, heights, "o", color=colour, markersize=4, label=GROUPS[group])
    axes.set_xticks(range(len(classes)), _in_words(classes), rotation=90)
    axes.yaxis.set_major_formatter("{x:.3g}")
    axes.grid(axis="x", color=GRID)
    add_key(figure, "rows whose human mean is")
    return figure


def word_class_map(cells: Sequence[Cell], key: str, group: str) -> Figure:
    """A heat map of one statistic for one of `GROUPS`, on the colour scale of all three."""
    figure, axes = panel(
        "story word", "definition word", (NARROW, 3.6), left=1.1, bottom=1.05, right=0.1
    )
    down, across = (
        sorted({getattr(cell, side) for cell in cells}) for side in ("definition", "context")
    )
    found = {(c.definition, c.context): getattr(c, key) for c in cells if c.group == group}
    values = np.array([[found.get((row, column)) for column in across] for row in down], float)
    known = [getattr(cell, key) for cell in cells if getattr(cell, key) is not None] or [0]
    edges = np.linspace(min(known), max(known), 5)[1:]
    shades = np.where(np.isnan(values), -1, np.searchsorted(edges[:-1], values))
    # A marker for each cell, in four shades, is far smaller in a page than a mesh.
    for shade, colour in enumerate(("#dbe6f6", "#9dbbe6", "#5585cc", "#173d7a")):
        y, x = np.nonzero(shades == shade)
        axes.plot(x, y, "s", color=colour, ms=12, mew=0, label=f"≤{edges[shade]:.2g}")
    axes.set(xlim=(-0.6, len(across) - 0.4), ylim=(-0.6, len(down) - 0.4))
    axes.set_xticks(range(len(across)), _in_words(across), rotation=90)
    axes.set_yticks(range(len(down)), _in_words(down))
    figure.legend(
        loc="upper center",
        ncols=4,
        borderaxespad=0.1,
        markerscale=0.7,
        handlelength=0.7,
        columnspacing=0.6,
    )
    return figure
