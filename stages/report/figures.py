"""Which figures a set of results gets, for the report and for export alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ..core.manifest import Manifest
from ..stats.splits import Split
from . import charts
from .ablation import Ablation
from .leaderboard import Entry

SCORES = {"spearman": "Spearman's ρ", "accuracy": "accuracy"}
STATISTICS = {"mean": "mean weight", "cv": "coefficient of variation"}


class Captioned(NamedTuple):
    """A figure, with its caption and the key that names its file."""

    key: str
    caption: str
    figure: Figure


def overview(entries: Sequence[Entry], splits: Sequence[str], width: float) -> Figure | None:
    """Each row's combined score with its interval, or None if no row has one."""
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
    """Each setting's difference from the reference, or None if there is only that."""
    rows = {setting.name: setting.difference for setting in table.settings[1:]}
    return charts.intervals(rows, "difference, with its 95% interval", width) if rows else None


def _loss_weights(
    manifest: Manifest, starts: list[int], ends: list[int]
) -> dict[str, charts.Points]:
    series: dict[str, charts.Points] = {}
    regression = "Huber" if manifest.settings["loss"].get("regression") == "huber" else "MSE"
    for name, key in (("α (CORAL)", "alpha"), (f"β ({regression})", "beta")):
        values = [getattr(epoch, key) for epoch in manifest.curves]
        if manifest.settings.get("schedule_by") == "epoch":  # they hold for a whole epoch
            held = np.column_stack([starts, ends]).ravel().tolist()
            series[name] = held, np.repeat(values, 2).tolist()
        else:
            series[name] = [0, *ends], [manifest.settings["loss"][f"{key}_0"], *values]
    return series


def _training_figures(manifest: Manifest, chosen_epoch: int) -> Iterator[Captioned]:
    epochs = manifest.curves
    unit = "step" if epochs[0].step else "epoch"  # format 1 kept only each epoch's end
    ends = [epoch.step or epoch.epoch for epoch in epochs]
    chosen, starts = ends[chosen_epoch - 1] if len(epochs) > 1 else None, [0, *ends[:-1]]

    def at_ends(key: str) -> charts.Points:
        return ends, [getattr(epoch, key) for epoch in epochs]

    places, losses = list[float](), list[float]()
    for start, end, epoch in zip(starts, ends, epochs, strict=True):
        within = epoch.losses or [epoch.train_loss]
        places += np.linspace(start, end, len(within) + 1)[1:].tolist()
        losses += within
    series = {"train": (places, losses), "dev": at_ends("dev_loss")}
    if len(places) > 1:  # one dot is no curve
        yield Captioned("loss", "Training: loss", charts.curves(series, unit, "loss", chosen))
    for key, label in SCORES.items():
        if len(epochs) > 1:
            series = {split: at_ends(f"{split}_{key}") for split in ("train", "dev")}
            yield Captioned(key, f"Training: {label}", charts.curves(series, unit, label, chosen))
    if epochs[0].alpha is not None and "loss" in manifest.settings:
        figure = charts.curves(_loss_weights(manifest, starts, ends), unit, "weight", chosen)
        yield Captioned("loss_weights", "Loss weights", figure)


def system_figures(entry: Entry, splits: dict[str, Split]) -> Iterator[Captioned]:
    """Every figure of one row: its training, its errors, and any analysis."""
    manifest = entry.result.manifest
    if manifest and manifest.curves and manifest.chosen_epoch:
        yield from _training_figures(manifest, manifest.chosen_epoch)
    predicted = {split: found for split, found in entry.predictions.items() if split in splits}
    last = list(predicted)[-1]
    rows = predicted[last], splits[last].labels
    yield Captioned("distribution", f"True and predicted, {last}", charts.distributions(*rows))
    yield Captioned("error_by_rating", f"Error by rating, {last}", charts.error_by_rating(*rows))
    errors = {}
    for split, predictions in predicted.items():
        labels = splits[split].labels
        errors[split] = [p - label.average for p, label in zip(predictions, labels, strict=True)]
        caption = f"Right and wrong by the task's accuracy, {split}"
        figure = charts.right_and_wrong(predictions, labels)
        yield Captioned(f"within_sd_{split}", caption, figure)
    if len(errors) > 1:
        yield Captioned("dev_against_test", "Dev against test", charts.errors_by_split(errors))

    if cells := entry.result.analysis:
        for key, label in STATISTICS.items():
            caption = f"Similarity by part of speech, dev: {label}"
            if cells[0].definition == "all":
                yield Captioned(f"pos_{key}", caption, charts.by_word_class(cells, key, label))
                continue
            for group, means in charts.GROUPS.items():
                figure = charts.word_class_map(cells, key, group)
                where = f"where the human mean is {means}"
                yield Captioned(f"pos_{key}_{group}", f"{caption}, {where}", figure)
