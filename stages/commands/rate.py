"""`ambistory rate`"""

from argparse import Namespace
from pathlib import Path

from ..core.submission import by_id, format_predictions
from ..rating.current import Current
from ..rating.model import read_stories
from ..rating.output import check_output, write_rated
from ..rating.packs import load_model


def main(arguments: Namespace) -> None:
    if arguments.output:
        check_output(arguments.output, arguments.file)
    corpus = read_stories(arguments.file)
    model = (
        load_model(arguments.model) if arguments.model else Current(Path()).model(arguments.system)
    )
    ratings = model.predict(corpus.stories)
    if arguments.output:
        write_rated(arguments.output, corpus.records, ratings)
        print(arguments.output)
    else:
        print(format_predictions(by_id([row["id"] for row in corpus.rows], ratings)), end="")
