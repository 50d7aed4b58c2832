"""The report, its summary and the story explorer."""

from collections.abc import Callable
from functools import partial

from markupsafe import Markup
from matplotlib.figure import Figure

from ..runs.cost import Sizes, spent_minutes
from ..runs.results import Store
from ..runs.status import Status
from ..stats.splits import Split
from ..workspace import paths
from ..workspace.snapshot import Snapshot
from . import charts
from .ablation import ablations
from .board import board_of
from .drawing import NARROW, WIDE, as_svg, styled
from .figures import ablation_figure, overview, system_figures
from .leaderboard import Entry, notices
from .published import HUMAN_SPEARMAN, LANDMARKS, departures
from .render import render


def both_widths(draw: Callable[[float], Figure | None]) -> dict[str, Markup]:
    """A chart as SVG for a phone and for a wide screen, of which a page shows one."""
    figures = {"narrow": draw(NARROW), "wide": draw(WIDE)}
    return {name: Markup(as_svg(figure)) for name, figure in figures.items() if figure}


def costs_of(entries: list[Entry], snapshot: Snapshot) -> dict[str, tuple[float, float]]:
    """The estimated minutes of training and the dev score, of each row that has both."""
    sizes, costs = Sizes.of(snapshot), {}
    for entry in (entry for entry in entries if entry.ranked):
        minutes = spent_minutes(entry.result, sizes) if sizes else None
        if minutes and (score := entry.means["dev"]["combined"].value) is not None:
            costs[entry.name] = minutes, score
    return costs


def report_page(entries: list[Entry], status: Status, splits: dict[str, Split]) -> str:
    """reports/index.html"""
    snapshot, board = status.store.snapshot, board_of(entries, splits)
    costs, ranked = costs_of(board.unfolded, snapshot), [e for e in board.unfolded if e.ranked]
    left_out = [
        name for name, row in status.store.rows.items() if "dev" in status.stale_splits(row)
    ]

    def figures(entry: Entry) -> list[tuple[str, Markup]]:
        return [
            (item.caption, Markup(as_svg(item.figure))) for item in system_figures(entry, splits)
        ]

    with styled():
        return render(
            "index.html",
            entries=entries,
            board=board,
            splits=splits,
            **notices(status.store),
            landmarks=LANDMARKS,
            human_spearman=HUMAN_SPEARMAN,
            overview=both_widths(partial(overview, ranked, list(splits))),
            long_runs=list(snapshot.params.get("long", {})),
            left_out=left_out,
            departures=departures,
            costs=costs,
            cost_chart=both_widths(partial(charts.cost, costs)) if costs else {},
            figures=figures,
            ablations=ablations(status, splits),
            ablation_chart=lambda table: both_widths(partial(ablation_figure, table)),
            validation=snapshot.validation,
            extras=snapshot.json(paths.SOURCES)["extra_train"],
            pairs=snapshot.json(paths.PAIR_COUNTS),
            senses=snapshot.json(paths.SENSE_COUNTS),
            synonyms=snapshot.json(paths.SYNONYM_COVERAGE),
        )


def summary_page(entries: list[Entry], store: Store) -> str:
    """reports/summary.md"""
    return render("summary.md", entries=entries, **notices(store))


def explorer_page(entries: list[Entry], store: Store, splits: dict[str, Split]) -> str:
    """reports/explorer.html, which shows the stories and so stays out of git."""
    rows = [
        {
            "split": name,
            "id": split.ids[i],
            **vars(story),
            "choices": choices,
            **split.labels[i]._asdict(),
            "predictions": [
                entry.predictions[name][i] if name in entry.predictions else None
                for entry in entries
            ],
        }
        for name, split in splits.items()
        for i, (story, choices) in enumerate(zip(split.stories, split.choices(), strict=True))
    ]
    systems = [entry.name for entry in entries]
    return render("explorer.html", rows=rows, systems=systems, **notices(store))
