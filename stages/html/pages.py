"""The report, its summary and the story explorer."""

from functools import partial

from ..core import paths
from ..results.ablation import ablations
from ..results.leaderboard import Entry, is_sample
from ..results.snapshot import Snapshot
from ..results.splits import Split
from .charts import styled
from .figures import overview, system_figures
from .render import render


def report_page(entries: list[Entry], snapshot: Snapshot, splits: dict[str, Split]) -> str:
    with styled():
        return render(
            "index.html",
            entries=entries,
            splits=splits,
            sample=is_sample(snapshot),
            overview=overview(entries),
            figures=partial(system_figures, snapshot=snapshot, splits=splits),
            pretraining=lambda name: snapshot.json(paths.record(name, "pretraining")),
            ablations=ablations(snapshot, splits),
            validation=snapshot.validation,
            pairs=snapshot.json(paths.PAIR_COUNTS),
            synonyms=snapshot.json(paths.SYNONYM_COVERAGE),
        )


def summary_page(entries: list[Entry], snapshot: Snapshot) -> str:
    return render("summary.md", entries=entries, sample=is_sample(snapshot))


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
    return render("explorer.html", rows=rows, systems=systems, sample=is_sample(snapshot))
