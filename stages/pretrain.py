"""DXA's first phase: masked-token pretraining on the crossed pairs."""

import pyarrow.parquet as pq

from .core import paths
from .core.errors import run
from .core.files import write_json
from .core.params import read_params
from .systems.dxa import Dxa, TextPair
from .systems.store import create_system, save_system


def read_pairs(split: str) -> list[TextPair]:
    rows = pq.read_table(paths.pairs(split), columns=["first", "second"]).to_pylist()
    return [(row["first"], row["second"]) for row in rows]


def main(name: str) -> None:
    system = create_system(read_params(), name)
    assert isinstance(system, Dxa)
    outcome = system.pretrain(read_pairs("train"), read_pairs("dev"))
    save_system(system, paths.pretrained(name), outcome)
    write_json(paths.record(name, "pretraining"), outcome)


if __name__ == "__main__":
    run(main)
