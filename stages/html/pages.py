"""The report, its summary and the story explorer."""

from collections.abc import Callable
from functools import partial

from markupsafe import Markup
from matplotlib.figure import Figure

from ..results.ablation import ablations
from ..results.cost import sizes_of, training_minutes
from ..results.leaderboard import Entry, notices
from ..results.published import HUMAN_SPEARMAN, LANDMARKS, departures
from ..results.snapshot import Snapshot
from ..results.splits import Split
from ..workspace import paths
from . import charts
from .board import board_of
from .drawing import NARROW, WIDE, as_svg, styled
from .figures import ablation_figure, overview, system_figures
from .render import render


def both_widths(draw: Callable[[float], Figure | None]) -> dict[str, Markup]:
    """A wide chart's text would be too small on a phone, so a page holds two and shows one."""
    figures = {"narrow": draw(NARROW), "wide": draw(WIDE)}
    return {name: Markup(as_svg(figure)) for name, figure in figures.items() if figure}


def costs_of(entries: list[Entry], snapshot: Snapshot) -> dict[str, tuple[float, float]]:
    """Estimated minutes and the dev score, by row."""
    sizes, costs = sizes_of(snapshot), {}
    for entry in (entry for entry in entries if entry.ranked):
        first_phase = snapshot.json(paths.record(entry.name, "pretraining"))
        minutes = training_minutes(
            entry.run, sizes, len(first_phase["curves"]) if first_phase else 0
        )
        if minutes and (score := entry.means["dev"]["combined"].value) is not None:
            costs[entry.name] = minutes, score
    return costs


def report_page(
    entries: list[Entry], snapshot: Snapshot, splits: dict[str, Split], stale_long_runs: list[str]
) -> str:
    board = board_of(entries, splits)
    costs, ranked = costs_of(board.unfolded, snapshot), [e for e in board.unfolded if e.ranked]

    def figures(entry: Entry) -> list[tuple[str, Markup]]:
        found = system_figures(entry, snapshot, splits)
        return [(item.caption, Markup(as_svg(item.figure))) for item in found]

    with styled():
        return render(
            "index.html",
            entries=entries,
            board=board,
            splits=splits,
            **notices(snapshot),
            landmarks=LANDMARKS,
            human_spearman=HUMAN_SPEARMAN,
            overview=both_widths(partial(overview, ranked, list(splits))),
            long_runs=list(snapshot.params.get("long", {})),
            stale_long_runs=stale_long_runs,
            departures=departures,
            costs=costs,
            cost_chart=both_widths(partial(charts.cost, costs)) if costs else {},
            figures=figures,
            pretraining=lambda name: snapshot.json(paths.record(name, "pretraining")),
            ablations=ablations(snapshot, splits),
            ablation_chart=lambda table: both_widths(partial(ablation_figure, table)),
            validation=snapshot.validation,
            extras=snapshot.json(paths.SOURCES)["extra_train"],
            pairs=snapshot.json(paths.PAIR_COUNTS),
            senses=snapshot.json(paths.SENSE_COUNTS),
            synonyms=snapshot.json(paths.SYNONYM_COVERAGE),
        )


def summary_page(entries: list[Entry], snapshot: Snapshot) -> str:
    return render("summary.md", entries=entries, **notices(snapshot))


def explorer_page(entries: list[Entry], snapshot: Snapshot, splits: dict[str, Split]) -> str:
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
    return render("explorer.html", rows=rows, systems=systems, **notices(snapshot))
