"""Copy one member's results to where its ensemble can depend on them alone."""

from .core.errors import run
from .core.files import write_text
from .workspace import paths


def main(ensemble: str, row: str, split: str) -> None:
    sources = [paths.predictions(row, split)]
    if split == "dev":
        sources.append(paths.record(row, "run"))
    for source in sources:
        copy = paths.member(ensemble, row, split).with_suffix(source.suffix)
        write_text(copy, source.read_text(encoding="utf-8"))


if __name__ == "__main__":
    run(main)
