"""`ambistory validate`"""

from argparse import Namespace

from ..inputs.corpus import read_corpus
from ..inputs.validation import validate


def main(arguments: Namespace) -> None:
    corpus = read_corpus(arguments.file)
    findings = validate(corpus, "average" if corpus.labelled else "optional")
    homonyms = len({row["homonym"] for row in corpus.rows})
    labels = "labelled" if corpus.labelled else "unlabelled"
    warnings = sum(not finding.passed for finding in findings) + bool(corpus.unread)
    print(f"valid: {len(corpus.rows)} {labels} rows, {homonyms} homonyms, {warnings} warnings")
