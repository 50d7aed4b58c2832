"""Train one system on train, choosing its checkpoint on dev."""

import hashlib

from .core import paths
from .core.errors import run, warn
from .core.files import write_json
from .core.params import read_params
from .core.stories import read_labelled
from .systems.store import create_system, save_system


def main(name: str) -> None:
    params = read_params()
    system = create_system(params, name)
    if params["profile"] == "cpu" and system.provenance().get("device") == "cuda":
        warn("this is the reduced `cpu` profile; with a GPU, `make paper` runs the papers' own")
    train, dev = (read_labelled(paths.prepared(split)) for split in ("train", "dev"))
    data = hashlib.sha256(repr((train, dev)).encode()).hexdigest()
    outcome = {"profile": params["profile"], "data": data, **system.fit(train, dev)}
    write_json(paths.record(name, "run"), save_system(system, paths.model(name), outcome))


if __name__ == "__main__":
    run(main)
