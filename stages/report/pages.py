"""The report, and its summary in Markdown."""

from collections.abc import Callable
from functools import partial

from markupsafe import Markup
from matplotlib.figure import Figure

from ..runs.cost import OPERATIONS_PER_MINUTE, Sizes, spent_minutes
from ..runs.results import Store
from ..stats.splits import Split
from ..workspace import paths
from . import charts
from .ablation import Ablation
from .board import board_of
from .descriptions import checkpoint_name, how_it_trained
from .drawing import NARROW, WIDE, as_svg, styled
from .figures import ablation_figure, overview, system_figures
from .headline import headline_of
from .leaderboard import Entry, notices
from .published import CALIBRATED_GPT4O, HUMAN_SPEARMAN
from .render import render
from .reproductions import reproduction_of


def both_widths(draw: Callable[[float], Figure | None]) -> dict[str, Markup]:
    """A chart as SVG for a phone and for a wide screen, of which a page shows one."""
    figures = {"narrow": draw(NARROW), "wide": draw(WIDE)}
    return {name: Markup(as_svg(figure)) for name, figure in figures.items() if figure}


def costs_of(entries: list[Entry], sizes: Sizes | None) -> list[charts.Cost]:
    """What training took, for each row that trained here and has a dev score."""
    costs = []
    for entry in entries:
        minutes = spent_minutes(entry.result, sizes) if sizes else None
        if minutes and entry.dev_score is not None:
            costs.append(charts.Cost(entry.name, minutes, entry.dev_score))
    return costs


def report_page(
    entries: list[Entry],
    store: Store,
    splits: dict[str, Split],
    ablations: list[Ablation],
    left_out: list[str],
) -> str:
    """The text of reports/index.html. `left_out` names the rows that are too stale to show."""
    snapshot, sizes = store.snapshot, Sizes.of(store.snapshot)
    costs, ranked = costs_of(entries, sizes), [entry for entry in entries if entry.ranked]

    def figures(entry: Entry) -> list[tuple[str, Markup]]:
        return [
            (item.caption, Markup(as_svg(item.figure))) for item in system_figures(entry, splits)
        ]

    with styled():
        return render(
            "index.html",
            entries=entries,
            splits=splits,
            **notices(store),
            headline=headline_of(entries, splits),
            human_spearman=HUMAN_SPEARMAN,
            gpt4o=CALIBRATED_GPT4O,
            board=board_of(entries, splits),
            checkpoint_name=checkpoint_name,
            overview=both_widths(partial(overview, ranked, list(splits))),
            cost_chart=both_widths(partial(charts.cost, costs)) if costs else {},
            gigaflops=round(OPERATIONS_PER_MINUTE / 60e9),
            long_runs=list(snapshot.params.get("long", {})),
            left_out=left_out,
            reproduction_of=reproduction_of,
            how_it_trained=partial(how_it_trained, sizes=sizes),
            figures=figures,
            ablations=ablations,
            ablation_chart=lambda table: both_widths(partial(ablation_figure, table)),
            validation=snapshot.validation,
            extras=snapshot.json(paths.SOURCES)["extra_train"],
            pairs=snapshot.json(paths.PAIR_COUNTS),
            senses=snapshot.json(paths.SENSE_COUNTS),
            synonyms=snapshot.json(paths.SYNONYM_COVERAGE),
        )


def summary_page(entries: list[Entry], store: Store) -> str:
    """The text of reports/summary.md: the leaderboard alone, for GitHub to render."""
    return render("summary.md", entries=entries, **notices(store))
