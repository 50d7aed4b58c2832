"""Cache the WordNet synonyms of every homonym in the corpus."""

from .core.errors import run
from .core.files import write_json
from .core.stories import read_stories
from .inputs.wordnet import MAX_SYNONYMS, look_up
from .workspace import paths
from .workspace.settings import read_settings


def main() -> None:
    homonyms = {s.homonym for split in paths.SPLITS for s in read_stories(paths.prepared(split))}
    if not read_settings().families["ser"]:  # only SER reads them, so do not ask for WordNet
        homonyms.clear()
    synonyms = {homonym: look_up(homonym) for homonym in sorted(homonyms)}
    counts = [len(found) for found in synonyms.values()]
    by_count = {count: counts.count(count) for count in range(MAX_SYNONYMS + 1)}
    write_json(paths.SYNONYMS, synonyms)
    write_json(paths.SYNONYM_COVERAGE, {"homonyms": len(counts), "by_synonyms": by_count})


if __name__ == "__main__":
    run(main)
