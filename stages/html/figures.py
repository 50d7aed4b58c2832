"""Which figures a set of results gets, for the report and for export alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ..results.ablation import Ablation
from ..results.leaderboard import Entry
from ..results.rows import Record
from ..results.snapshot import Snapshot
from ..results.splits import Split
from ..workspace import paths
from . import charts

SCORES = {"spearman": "Spearman's ρ", "accuracy": "accuracy"}
STATISTICS = {"mean": "mean weight", "cv": "coefficient of variation"}


class Captioned(NamedTuple):
    key: str
    caption: str
    figure: Figure


def overview(entries: Sequence[Entry], splits: Sequence[str], width: float) -> Figure | None:
    rows = {
        entry.name: found
        for entry in entries
        if (found := {s: entry.means[s]["combined"] for s in splits if s in entry.means})
        and any(estimate.value is not None for estimate in found.values())
    }
    published = [e for e in entries if e.name in rows and "test" in splits]
    marks = {entry.name: entry.published.combined for entry in published if entry.published}
    label = "combined score, with its 95% interval"
    return charts.intervals(rows, label, width, marks) if rows else None


def ablation_figure(table: Ablation, width: float) -> Figure | None:
    rows = {setting.name: setting.difference for setting in table.settings[1:]}
    return charts.intervals(rows, "difference, with its 95% interval", width) if rows else None


def _training_figures(run: Record) -> Iterator[Captioned]:
    points = run["curves"]
    unit = "step" if "step" in points[0] else "epoch"  # format 1 kept only each epoch's end
    ends = [point[unit] for point in points]
    chosen, starts = ends[run["chosen_epoch"] - 1], [0, *ends[:-1]]

    def at_ends(key: str) -> charts.Points:
        return ends, [point.get(key) for point in points]

    losses = [point.get("losses", [point["train_loss"]]) for point in points]
    stretches = zip(starts, ends, losses, strict=True)
    places = [x for a, b, found in stretches for x in np.linspace(a, b, len(found) + 1)[1:]]
    series = {"train": (places, [x for found in losses for x in found]), "dev": at_ends("dev_loss")}
    if len(places) > 1:  # one dot is no curve
        yield Captioned("loss", "Training: loss", charts.curves(series, unit, "loss", chosen))
    for key, label in SCORES.items():
        if len(points) > 1:
            series = {split: at_ends(f"{split}_{key}") for split in ("train", "dev")}
            yield Captioned(key, f"Training: {label}", charts.curves(series, unit, label, chosen))
    if "alpha" in points[0] and (loss := run["settings"].get("loss")):
        series = {}
        for name, key in (("α (CORAL)", "alpha"), ("β", "beta")):
            values = [point[key] for point in points]
            series[name] = [0, *ends], [loss[f"{key}_0"], *values]
            if run["settings"].get("schedule_by") == "epoch":  # they hold for a whole epoch
                held = np.column_stack([starts, ends]).ravel().tolist()
                series[name] = held, np.repeat(values, 2).tolist()
        yield Captioned(
            "loss_weights", "Loss weights", charts.curves(series, unit, "weight", chosen)
        )


def system_figures(
    entry: Entry, snapshot: Snapshot, splits: dict[str, Split]
) -> Iterator[Captioned]:
    if entry.run.get("curves"):
        yield from _training_figures(entry.run)

    predicted = {split: found for split, found in entry.predictions.items() if split in splits}
    last = list(predicted)[-1]
    rows = predicted[last], splits[last].labels
    yield Captioned("distribution", f"True and predicted, {last}", charts.distributions(*rows))
    yield Captioned("error_by_rating", f"Error by rating, {last}", charts.error_by_rating(*rows))
    errors = {}
    for split, predictions in predicted.items():
        labels = splits[split].labels
        errors[split] = [p - label.average for p, label in zip(predictions, labels, strict=True)]
        caption = f"Within and outside one sd, {split}"
        yield Captioned(f"within_sd_{split}", caption, charts.agreement(predictions, labels))
    if len(errors) > 1:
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
