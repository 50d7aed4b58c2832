"""The story explorer: every dev and test row as JSON in one page, which its scripts draw."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..core.metrics import correct
from ..runs.results import Store
from ..stats.splits import Split
from .leaderboard import Entry, notices
from .render import render


@dataclass(frozen=True)
class _Row:
    """One sense of one story, as the page's script reads it."""

    split: str
    id: str
    homonym: str
    judged_meaning: str
    precontext: str
    sentence: str
    ending: str
    choices: list[int] | None
    average: float
    stdev: float
    slices: dict[str, str]  # the name of its slice, by ending and by agreement
    # These two have a place for each system.
    predictions: list[float | None]
    right: list[int]  # 1 where the task's accuracy counts the prediction


def _rows(entries: list[Entry], split: Split) -> Iterator[_Row]:
    ratings = [entry.predictions.get(split.name) for entry in entries]
    hits = [correct(rows, split.labels).tolist() if rows else None for rows in ratings]
    for i, (story, choices) in enumerate(zip(split.stories, split.choices(), strict=True)):
        yield _Row(
            split=split.name,
            id=split.ids[i],
            homonym=story.homonym,
            judged_meaning=story.judged_meaning,
            precontext=story.precontext,
            sentence=story.sentence,
            ending=story.ending,
            choices=choices,
            average=split.labels[i].average,
            stdev=split.labels[i].stdev,
            slices={
                by: name for by, masks in split.masks.items() for name in masks if masks[name][i]
            },
            predictions=[rows[i] if rows else None for rows in ratings],
            right=[int(rows[i]) if rows else 0 for rows in hits],
        )


def explorer_page(entries: list[Entry], store: Store, splits: dict[str, Split]) -> str:
    """The text of reports/explorer.html, which shows the stories and so stays out of git."""
    return render(
        "explorer.html",
        rows=[vars(row) for split in splits.values() for row in _rows(entries, split)],
        systems=[entry.name for entry in entries],
        seeds=[entry.result.seed if entry.seeds else None for entry in entries],
        slices=splits["dev"].masks,
        **notices(store),
    )
