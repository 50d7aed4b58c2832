"""`ambistory rate`"""

from argparse import Namespace
from pathlib import Path

from ..core import paths
from ..core.errors import UserError
from ..core.params import read_params
from ..core.stories import TEXT_FIELDS, Story
from ..core.submission import format_predictions
from ..inputs.corpus import read_corpus
from ..inputs.validation import validate
from ..results import calibration
from ..results.snapshot import CALIBRATED, Snapshot
from ..systems.store import load_system


def rate_file(path: Path, name: str) -> str:
    """Predictions in the official format, in the file's order."""
    params, corpus = read_params(), read_corpus(path)
    validate(corpus, "optional")
    base = name.removesuffix(CALIBRATED)
    system = load_system(params, base if base in params["calibrated"] else name)
    ratings = system.predict([Story(*(row[field] for field in TEXT_FIELDS)) for row in corpus.rows])
    if system.name != name:
        if not (run := Snapshot().json(paths.record(name, "run"))):
            raise UserError(f"{name} has no map yet: fit it with `dvc repro calibrate_dev@{base}`")
        ratings = calibration.apply(run["calibration"], ratings)
    return format_predictions([row["id"] for row in corpus.rows], ratings)


def main(arguments: Namespace) -> None:
    print(rate_file(arguments.file, arguments.system), end="")
