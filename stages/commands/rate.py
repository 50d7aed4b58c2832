"""`ambistory rate`"""

import io
import multiprocessing
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from ..core.submission import by_id, format_predictions
from ..inputs.corpus import Corpus, read_corpus
from ..inputs.validation import validate
from ..rating.output import check_output, write_rated
from ..rating.packs import load_model
from ..rating.rows import RowModels
from ..runs.status import Status


def _warnings_about(corpus: Corpus) -> str:
    with redirect_stderr(io.StringIO()) as said:
        validate(corpus, "optional")
    return said.getvalue()


@contextmanager
def validating(corpus: Corpus) -> Iterator[None]:
    """Validate a corpus on another core while the block runs, and refuse or warn when it ends.

    Great Expectations takes a third as long to import as a model does to load.
    """
    start = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(1, start) as pool:
        checked = pool.submit(_warnings_about, corpus)
        try:
            yield
        finally:
            print(checked.result(), end="", file=sys.stderr)


def main(arguments: Namespace) -> None:
    """Rate a file of stories. Print the ratings as JSON Lines, or write them beside its rows."""
    if arguments.output:
        check_output(arguments.output, arguments.file)
    corpus = read_corpus(arguments.file)
    with validating(corpus):
        name, folder = arguments.system, arguments.model
        model = load_model(folder) if folder else RowModels(Status(Path())).model(name)
    ratings = model.predict(corpus.stories)
    if arguments.output:
        write_rated(arguments.output, corpus.raw, ratings)
        print(arguments.output)
    else:
        print(format_predictions(by_id([row.id for row in corpus.rows], ratings)), end="")
