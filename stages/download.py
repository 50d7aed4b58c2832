"""Before `make repro`: download the nltk corpora that the settings need and this machine lacks."""

import subprocess
import sys

from .core.errors import DOWNLOAD_FAILED, UserError, run
from .inputs.semcor import open_semcor
from .inputs.wordnet import open_wordnet
from .workspace.settings import Settings, read_settings


def missing_corpora(settings: Settings) -> list[str]:
    primes = bool(settings.primed) and not settings.data.senses
    needed = {"wordnet": primes or settings.families.get("ser"), "semcor": primes}
    missing = []
    for name, opener in (("wordnet", open_wordnet), ("semcor", open_semcor)):
        try:
            if needed[name]:
                opener(None)
        except UserError:
            missing.append(name)
    return missing


def main(*options: str) -> None:
    """`options` go to nltk's downloader, such as `--url` for a mirror."""
    if names := missing_corpora(settings := read_settings()):
        command = [sys.executable, "-W", "ignore", "-m", "nltk.downloader", "--exit-on-error"]
        subprocess.run([*command, *options, *names], stdin=subprocess.DEVNULL, check=False)
        if names := missing_corpora(settings):  # the downloader's exit status does not tell
            raise UserError(
                f"{DOWNLOAD_FAILED}: nltk's {' and '.join(names)}. To use a copy, set NLTK_DATA to"
                f" a folder that has corpora/{names[0]}."
            )


if __name__ == "__main__":
    run(main)
