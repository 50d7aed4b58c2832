"""Check the corpus with Great Expectations. A failure stops the pipeline before any training."""

import hashlib

from .core import paths
from .core.errors import run
from .core.files import write_json
from .inputs.corpus import Corpus, read_corpus, story_key
from .inputs.validation import Labels, validate


def main() -> None:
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
            "sha256": hashlib.sha256(paths.raw(split).read_bytes()).hexdigest(),
            "rows": len(corpus.rows),
            "setups": len({story_key(row) for row in corpus.rows}),
            "homonyms": len({row["homonym"] for row in corpus.rows}),
            "sample": "model_labelled" in corpus.records.headings,
            "checks": [finding.summary() for finding in findings],
        }
    write_json(paths.VALIDATION, result)


if __name__ == "__main__":
    run(main)
