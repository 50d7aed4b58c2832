"""`ambistory submit`"""

import zipfile
from argparse import Namespace

from ..core import paths
from ..core.errors import UserError
from ..core.files import staged
from ..inputs.container import SUBMISSION
from .rate import rate_file


def main(arguments: Namespace) -> None:
    if arguments.output.suffix != ".zip" or arguments.output.is_dir():
        raise UserError(f"{arguments.output}: --output must name a .zip file")
    test = arguments.test or paths.raw("test")
    if not arguments.test and not test.is_file():
        raise UserError(f"{test} is missing: run `dvc repro fetch`, or name a file with --test")
    predictions = rate_file(test, arguments.system)
    with staged(arguments.output) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(SUBMISSION, predictions, zipfile.ZIP_DEFLATED)
    print(arguments.output)
