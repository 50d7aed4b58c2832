"""Check the corpus with Great Expectations. A failure stops the pipeline before any training."""

from .core.errors import run
from .core.files import content_hash, write_json
from .inputs.corpus import Corpus, read_corpus, story_key
from .inputs.validation import Labels, validate
from .workspace import paths


def main() -> None:
    """Check each split, and against those before it. Write every finding to one report."""
    earlier: list[Corpus] = []
    result = {}
    for split in paths.SPLITS:
        corpus = read_corpus(paths.raw(split))
        labels: Labels = "average" if split == "train" else "ratings"
        if split == "test" and not corpus.labelled:
            labels = "optional"
        findings = validate(corpus, labels, earlier)
        earlier.append(corpus)
        result[split] = {
            "sha256": content_hash(paths.raw(split)),
            "rows": len(corpus.rows),
            "setups": len({story_key(story) for story in corpus.stories}),
            "homonyms": len({story.homonym for story in corpus.stories}),
            "sample": "model_labelled" in corpus.raw.headings,
            "checks": [finding.summary() for finding in findings],
        }
    write_json(paths.VALIDATION, result)


if __name__ == "__main__":
    run(main)
