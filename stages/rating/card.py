"""A packed model's Hugging Face model card."""

import json
from contextlib import suppress
from pathlib import Path

from markupsafe import Markup

from ..html.render import render
from ..results.leaderboard import Entry
from ..systems.store import checkpoint_folder
from ..workspace.release import version
from .model import Part


def _base(part: Part, folder: Path) -> dict[str, str]:
    """Its checkpoint's name, revision and licence, the last from that checkpoint's own card."""
    from huggingface_hub import ModelCard, hf_hub_download

    local = checkpoint_folder(part.record, folder)
    name, _, revision = ("", "", "") if local else part.record["checkpoint"].partition("@")
    licence = None
    with suppress(Exception):  # it has no card, or the hub is out of reach
        card = (
            local / "README.md" if local else hf_hub_download(name, "README.md", revision=revision)
        )
        licence = ModelCard(Path(card).read_text(encoding="utf-8")).data.get("license")
    return {"part": part.name, "name": name, "revision": revision, "licence": licence or ""}


def model_card(whole: Part, entry: Entry | None, sample: bool, own_families: list[str]) -> str:
    parts = list(whole.walk())
    bases = [
        _base(part, part.folder) for part in parts if part.folder and "checkpoint" in part.record
    ]
    metadata = {
        "language": "en",
        "library_name": "ambistory",
        "license": "other",
        "tags": ["word-sense-disambiguation", "semeval-2026-task-5"],
        "base_model": sorted({base["name"] for base in bases} - {""}),
    }
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in metadata.items() if value)
    values = {"parts": parts, "bases": bases, "own_families": own_families, "version": version()}
    return render("card.md", header=Markup(header), entry=entry, sample=sample, **values)
