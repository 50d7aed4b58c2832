"""What a row is, in words that are read from its record."""

from collections.abc import Iterator

from ..core.manifest import Manifest
from ..runs.cost import Sizes, epoch_share
from ..runs.results import Result
from .render import in_a_list, number

# The rows of the params.yaml that is released. Every other row is the user's own.
SHIPPED = {
    *("constant", "dynaord", "naive", "rival", "flan", "flan_alone", "judge", "best"),
    *(f"cce_{model}" for model in ("minilm", "distilroberta", "mpnet", "roberta")),
    *(f"{name}_{model}" for name in ("dxa", "ser") for model in ("distilbert", "bert", "deberta")),
    *("dynaord_full", "dxa_distilbert_full", "ser_distilbert_full", "smollm"),
}


def ships(result: Result) -> bool:
    """Whether a row, or the row that it calibrates, comes with ambistory."""
    return result.uncalibrated.name in SHIPPED and not imported_sources(result)


def is_calibrated(result: Result) -> bool:
    """Whether its ratings, or any of its members', have been through a calibration."""
    return any(source.kind == "calibrated" for source in result.with_sources())


def imported_sources(result: Result) -> list[str]:
    """The rows behind it whose predictions were made elsewhere, itself included."""
    return list(dict.fromkeys(s.name for s in result.with_sources() if s.kind == "imported"))


def _manifests(result: Result) -> list[Manifest]:
    return [source.manifest for source in result.with_sources() if source.manifest]


def reads_other_rows(result: Result) -> bool:
    """Whether any model behind it reads the text of a story's other senses."""
    return any(manifest.reads_other_rows for manifest in _manifests(result))


def outside_data(result: Result) -> list[str]:
    """What the models behind it were trained on, other than the corpus."""
    return sorted({name for manifest in _manifests(result) for name in manifest.outside_data})


def accepted_sources(result: Result) -> dict[str, str]:
    """What it or any row behind it was made with, if kept although a rehearsal differed."""
    return {source.name: source.accepted for source in result.with_sources() if source.accepted}


def _weighted_members(result: Result) -> str:
    weights = result.ensemble.weights if result.ensemble else {}
    return " + ".join(f"{weight:.2f} × {name}" for name, weight in weights.items())


def _model_notes(manifest: Manifest, kind: str) -> Iterator[str]:
    if manifest.rated_by:
        where = f"{manifest.model} at an endpoint, " if manifest.endpoint else ""
        yield f"{where}prompted, by {manifest.rated_by}"
    elif manifest.family == "naive":
        yield "untrained"
    elif manifest.checkpoint and kind == "long":
        yield "a long run"
    elif manifest.checkpoint:
        yield f"{manifest.profile} profile{'' if manifest.profile == 'paper' else ', reduced'}"
    if manifest.family == "constant":
        yield f"the floor: always {manifest.rating}"


def row_notes(result: Result) -> list[str]:
    """What a reader must know beside a row's scores, as short phrases."""
    own, sources = result.uncalibrated, list(result.with_sources())
    notes = list(_model_notes(own.manifest, own.kind)) if own.manifest else []
    if own.ensemble:
        notes.append(_weighted_members(own))
    if imported := imported_sources(result):
        notes.append("imported" if own.kind == "imported" else f"imported: {in_a_list(imported)}")
    if reads_other_rows(result):
        notes.append("uses other rows' text")
    if outside := outside_data(result):
        notes.append(f"outside data: {in_a_list(outside)}")
    if any(source.ensemble and source.ensemble.fitted for source in sources):
        notes.append("weights fitted on dev, so dev is cross-validated")
    if is_calibrated(result):
        notes.append("calibrated on dev, so dev is cross-validated")
    notes += [f"{name} was {made_with}" for name, made_with in accepted_sources(result).items()]
    return [*notes, result.note] if result.note else notes


def checkpoint_name(result: Result) -> str:
    """The pretrained model beneath a row, without its owner and revision. Empty if it has none."""
    manifest = result.uncalibrated.manifest
    return ((manifest and manifest.checkpoint) or "").partition("@")[0].split("/")[-1]


def _kind_in_words(own: Result) -> str:
    if own.ensemble:
        fitted = ", with weights fitted on dev" if own.ensemble.fitted else ""
        return f"an ensemble, {_weighted_members(own)}{fitted}"
    if not (manifest := own.manifest):
        return "predictions that were made elsewhere"
    if manifest.rated_by:
        return f"a prompted language model, {manifest.model or checkpoint_name(own)}"
    beneath = f", on {name}" if (name := checkpoint_name(own)) else ""
    return f"a model of the {manifest.family} family{beneath}"


def what_it_is(result: Result) -> str:
    """A few sentences on what a row is made of, and on what it used beyond the training rows."""
    calibrated = ", calibrated on dev" if result.kind == "calibrated" else ""
    sentences = [f"It is {_kind_in_words(result.uncalibrated)}{calibrated}."]
    uses = [f"outside data ({in_a_list(outside)})"] if (outside := outside_data(result)) else []
    if reads_other_rows(result):
        uses.append("other rows' text")
    if uses:
        sentences.append(f"It uses {in_a_list(uses)}.")
    if imported := imported_sources(result):
        sentences.append(f"What went into the imported {in_a_list(imported)} is not known here.")
    return " ".join(sentences)


def how_it_trained(manifest: Manifest | None, sizes: Sizes | None) -> str:
    """How long a model trained, and which epoch was kept. Empty if it has no curves."""
    if not (manifest and manifest.curves and manifest.chosen_epoch):
        return ""
    epochs, chosen = len(manifest.curves), manifest.curves[manifest.chosen_epoch - 1]
    share = epoch_share(manifest.settings, sizes) if sizes else 1
    part = f"{share:.0%} of the training rows"
    if epochs > 1:
        text = f"epoch {manifest.chosen_epoch} of {epochs}, chosen on dev"
        text += f", each on {part}" if share < 1 else ""
    else:
        text = f"one pass over {part}" if share < 1 else "one epoch"
        text += ", so there was no epoch to choose"
    if chosen.alpha is None:
        return text
    return f"{text}, at loss weights α = {number(chosen.alpha)} and β = {number(chosen.beta)}"
