"""Score one trained system, and publish its predictions under reports/."""

from .core.errors import run
from .core.files import write_text
from .runs.publishing import publish, read_published
from .workspace import paths


def main(name: str, split: str) -> None:
    publish(name, split, read_published(paths.raw_predictions(name, split)))
    by_seed = paths.raw_seed_predictions(name, split).read_text(encoding="utf-8")
    write_text(paths.seed_predictions(name, split), by_seed)


if __name__ == "__main__":
    run(main)
