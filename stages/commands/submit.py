"""`ambistory submit`"""

import zipfile
from argparse import Namespace
from pathlib import Path

from ..core.errors import UserError, first_few
from ..core.files import staged
from ..core.stories import TEXT_FIELDS
from ..core.submission import by_id, format_predictions
from ..inputs.container import SUBMISSION
from ..inputs.corpus import Corpus, read_corpus
from ..rating.model import read_checked
from ..rating.rows import RowModels
from ..runs.status import Status
from .corpus import corpus_file


def require_same_rows(given: Corpus, test: Corpus) -> None:
    """Refuse a file that is not the test set. The scorer sees only ids, and would not notice."""
    wanted = {row.id: row.story for row in test.rows}
    faults = []
    for row in given.rows:
        true = wanted.pop(row.id, None)
        if true is None:
            faults.append(f"{row.place}: the test set has no id {row.id:.40}")
        elif true != row.story:
            field = next(f for f in TEXT_FIELDS if getattr(row.story, f) != getattr(true, f))
            faults.append(f"{row.place}: its {field} is not that of test id {row.id}")
    if wanted:
        faults.insert(0, f"{len(wanted)} ids are missing: {first_few(list(wanted))}")
    if faults:
        raise UserError(f"{given.name} is not the test set:\n  " + first_few(faults, "\n  "))


def main(arguments: Namespace) -> None:
    if arguments.output.suffix != ".zip" or arguments.output.is_dir():
        raise UserError(f"{arguments.output}: --output must name a .zip file")
    with corpus_file("test") as file:
        test = read_corpus(file)
    if arguments.test:
        require_same_rows(read_checked(arguments.test), test)
    ratings = RowModels(Status(Path())).model(arguments.system).predict(test.stories)
    predictions = format_predictions(by_id([row.id for row in test.rows], ratings))
    with staged(arguments.output) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(SUBMISSION, predictions, zipfile.ZIP_DEFLATED)
    print(arguments.output)
