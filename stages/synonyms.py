"""Cache the WordNet synonyms of every homonym in train and dev."""

from collections.abc import Sequence

from .core.errors import run
from .core.files import write_json
from .core.stories import read_stories
from .inputs.wordnet import MAX_SYNONYMS, look_up
from .workspace import paths
from .workspace.settings import read_settings


def synonyms_in(splits: Sequence[str]) -> dict[str, list[str]]:
    """The synonyms of each homonym in these prepared splits."""
    homonyms = {story.homonym for split in splits for story in read_stories(paths.prepared(split))}
    return {homonym: look_up(homonym) for homonym in sorted(homonyms)}


def main() -> None:
    # Only SER reads them, and without it nobody needs WordNet.
    synonyms = synonyms_in(paths.TRAINING_SPLITS if read_settings().families["ser"] else ())
    counts = [len(found) for found in synonyms.values()]
    by_count = {count: counts.count(count) for count in range(MAX_SYNONYMS + 1)}
    write_json(paths.SYNONYMS, synonyms)
    write_json(paths.SYNONYM_COVERAGE, {"homonyms": len(counts), "by_synonyms": by_count})


if __name__ == "__main__":
    run(main)
