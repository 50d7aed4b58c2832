"""DXA's first phase: masked-token pretraining on the crossed pairs."""

from pathlib import Path

from .artifacts import artifacts_of, read_plan
from .core.errors import run
from .core.stories import read_columns
from .systems.dxa import Dxa, TextPair
from .systems.store import create_system, save_system
from .workspace import paths


def read_pairs(split: str) -> list[TextPair]:
    """A split's crossed pairs, as their two texts."""
    rows = read_columns(paths.pairs(split), "first", "second")
    return [(row["first"], row["second"]) for row in rows]


def main(name: str) -> None:
    plan = read_plan(name, "pretrain")
    system = create_system(name, read_plan(name, "train"), artifacts_of(Path(), name, plan))
    assert isinstance(system, Dxa)
    outcome = system.pretrain(read_pairs("train"), read_pairs("dev"))
    save_system(system, paths.pretrained(name), plan, outcome, rates=False)


if __name__ == "__main__":
    run(main)
