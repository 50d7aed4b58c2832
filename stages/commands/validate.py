"""`ambistory validate`"""

from argparse import Namespace

from ..inputs.corpus import read_corpus
from ..inputs.validation import validate


def main(arguments: Namespace) -> None:
    """Check a file of stories, and print one line about it. A bad file raises a UserError."""
    corpus = read_corpus(arguments.file)
    findings = validate(corpus, "average" if corpus.labelled else "optional")
    homonyms = len({story.homonym for story in corpus.stories})
    labels = "labelled" if corpus.labelled else "unlabelled"
    warnings = sum(finding.status == "warning" for finding in findings)
    if corpus.unread:
        warnings += 1
    print(f"valid: {len(corpus.rows)} {labels} rows, {homonyms} homonyms, {warnings} warnings")
