"""A packed model's Hugging Face model card."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from markupsafe import Markup

from ..core.manifest import CARD, Manifest
from ..report.leaderboard import Entry
from ..report.render import render
from ..systems.store import checkpoint_folder
from ..workspace.release import version
from .model import Component


@dataclass(frozen=True)
class Base:
    """The pretrained checkpoint beneath one trained system. A local one has no name."""

    system: str
    name: str
    revision: str
    licence: str


def _base(manifest: Manifest, folder: Path) -> Base:
    from huggingface_hub import ModelCard, hf_hub_download

    local = checkpoint_folder(manifest, folder)
    name, _, revision = ("" if local else str(manifest.checkpoint)).partition("@")
    licence = None
    with suppress(Exception):  # it has no card, or the hub is out of reach
        card = local / CARD if local else hf_hub_download(name, CARD, revision=revision)
        licence = ModelCard(Path(card).read_text(encoding="utf-8")).data.get("license")
    return Base(manifest.name, name, revision, licence or "")


def model_card(whole: Component, entry: Entry | None, sample: bool, own_families: list[str]) -> str:
    """The README.md of a pack. `entry` has its scores, if any are current."""
    components = whole.walk()
    bases = [
        _base(one.manifest, one.folder)
        for one in components
        if one.folder and one.manifest and one.manifest.checkpoint
    ]
    metadata = {
        "language": "en",
        "library_name": "ambistory",
        "license": "other",
        "tags": ["word-sense-disambiguation", "semeval-2026-task-5"],
        "base_model": sorted({base.name for base in bases} - {""}),
    }
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in metadata.items() if value)
    return render(
        "card.md",
        header=Markup(header),
        entry=entry,
        sample=sample,
        parts=components,
        manifests=whole.manifests(),
        bases=bases,
        own_families=own_families,
        version=version(),
    )
