"""ZYC's section 8.1, on dev: similarity weights by part of speech and by how plausible a row is."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from textblob.en.taggers import PatternTagger

from .core.artifacts import Artifacts
from .core.errors import run
from .core.files import write_json
from .core.stories import Labelled, read_labelled
from .nn.tokens import Span
from .systems.store import load_system
from .systems.zyc import Similarity, ZycSystem
from .workspace import paths

# Penn tags by their first letters. The full set would leave most cells with a handful of tokens.
WORD_CLASSES = ("NNP", "NN", "VB", "JJ", "RB", "PRP", "DT", "IN", "CD", "W")
OTHER = "other"


@cache
def classes_by_character(text: str) -> list[str]:
    """The class of the word that each character of a text is in."""
    classes, position = [OTHER] * len(text), 0
    for word, tag in PatternTagger().tag(text):
        if (start := text.find(word, position)) >= 0:
            position = start + len(word)
            found = next((name for name in WORD_CLASSES if tag.startswith(name)), OTHER)
            classes[start:position] = [found] * len(word)
    return classes


def token_classes(text: str, offsets: Sequence[Span]) -> list[str | None]:
    """The class of each token's last character; None for special tokens."""
    return [classes_by_character(text)[end - 1] if end > start else None for start, end in offsets]


def group_of(average: float) -> str:
    """ZYC's name for rows with this mean rating."""
    return "positive" if average >= 4 else "negative" if average <= 2 else "neutral"


def summarise(rows: Labelled, similarities: Sequence[Similarity]) -> list[dict[str, Any]]:
    """The cells of analysis.json: weights by a row's group and the classes of the two tokens."""
    cells: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for story, label, found in zip(rows.stories, rows.labels, similarities, strict=True):
        across = token_classes(found.context, found.context_offsets)
        down: list[str | None] = ["all"]
        if found.definition_offsets is not None:
            down = token_classes(story.judged_meaning, found.definition_offsets)
        for definition, weights in zip(down, found.weights.tolist(), strict=True):
            for context, weight in zip(across, weights, strict=True):
                if definition and context:
                    cells[group_of(label.average), definition, context].append(weight)
    summary = []
    for (group, definition, context), weights in sorted(cells.items()):
        mean, sd = float(np.mean(weights)), float(np.std(weights))
        place = {"group": group, "definition": definition, "context": context}
        cv = round(sd / abs(mean), 4) if mean else None
        summary.append({**place, "n": len(weights), "mean": round(mean, 6), "cv": cv})
    return summary


def main(name: str) -> None:
    system = load_system(paths.model(name), Artifacts(synonyms=paths.SYNONYMS))
    assert isinstance(system, ZycSystem)
    dev = read_labelled(paths.prepared("dev"))
    write_json(paths.record(name, "analysis"), summarise(dev, system.similarities(dev.stories)))


if __name__ == "__main__":
    run(main)
