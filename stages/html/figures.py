"""Which figures a set of results gets, for the report and for export alike."""

from collections.abc import Iterator
from typing import NamedTuple

from matplotlib.figure import Figure

from ..core import paths
from ..results.intervals import Estimate
from ..results.leaderboard import Entry
from ..results.snapshot import Snapshot
from ..results.splits import Split
from . import charts

CURVES = {"loss": "loss", "spearman": "Spearman's ρ", "accuracy": "accuracy"}
STATISTICS = {"mean": "mean weight", "cv": "coefficient of variation"}


class Captioned(NamedTuple):
    key: str
    caption: str
    figure: Figure


def overview(entries: list[Entry]) -> Figure | None:
    ranked = [entry for entry in entries if entry.scores["dev"]["combined"].value is not None]
    rows = {
        entry.name: [
            entry.scores.get(split, {}).get("combined", Estimate(None))
            for split in paths.SCORED_SPLITS
        ]
        for entry in ranked
    }
    marks = {entry.name: entry.published.combined for entry in ranked if entry.published}
    label = "combined score, with its 95% interval"
    return charts.intervals(rows, paths.SCORED_SPLITS, label, marks) if rows else None


def system_figures(
    entry: Entry, snapshot: Snapshot, splits: dict[str, Split]
) -> Iterator[Captioned]:
    if points := entry.run.get("curves"):
        chosen = entry.run["chosen_epoch"]
        for key, label in CURVES.items():
            keys = {split: f"{split}_{key}" for split in ("train", "dev")}
            yield Captioned(key, f"Training: {label}", charts.curves(points, keys, label, chosen))
        if "alpha" in points[0]:
            keys = {"α (CORAL)": "alpha", "β": "beta"}
            figure = charts.curves(points, keys, "weight", chosen)
            yield Captioned("loss_weights", "Loss weights at each epoch's end", figure)

    last = list(entry.predictions)[-1]
    rows = entry.predictions[last], splits[last].labels
    yield Captioned("distribution", f"True and predicted, {last}", charts.distributions(*rows))
    yield Captioned("error_by_rating", f"Error by rating, {last}", charts.error_by_rating(*rows))
    errors = {}
    for split, predictions in entry.predictions.items():
        labels = splits[split].labels
        errors[split] = [p - label.average for p, label in zip(predictions, labels, strict=True)]
        caption = f"Within and outside one sd, {split}"
        yield Captioned(f"within_sd_{split}", caption, charts.agreement(predictions, labels))
    yield Captioned("dev_against_test", "Dev against test", charts.errors_by_split(errors))

    if cells := snapshot.json(paths.record(entry.name, "analysis")):
        for key, label in STATISTICS.items():
            caption = f"Similarity by part of speech, dev: {label}"
            if cells[0]["definition"] == "all":
                yield Captioned(f"pos_{key}", caption, charts.by_word_class(cells, key, label))
                continue
            for group in charts.GROUPS:
                figure = charts.word_class_map(cells, key, group)
                yield Captioned(f"pos_{key}_{group}", f"{caption}, {group} rows", figure)
