"""Download the checkpoints of a profile's systems, for a job that will have no network."""

from .core.errors import run
from .core.params import parse
from .prompting.local import Local
from .runs.run import resolve
from .systems.prompted import Prompted
from .systems.store import system_class
from .workspace.settings import read_params


def download(name: str, profile: str) -> None:
    """Build a system on the CPU, which fetches just the files that its training will read."""
    params = read_params() | {"profile": profile, "device": "cpu", "precision": "fp32"}
    resolved = resolve(params, name, system_class)
    if not (encoder := resolved.settings.get("encoder")):
        return
    print(f"{name}: {encoder['checkpoint']}", flush=True)
    family = system_class(resolved.family)
    system = family(name, parse(family.Config, resolved.settings, name, from_json=True))
    if isinstance(system, Prompted) and isinstance(system.backend, Local):
        _ = system.backend.network  # which loads, with its tokenizer, when it is first read


def main(profile: str, *names: str) -> None:
    """For the systems that are named, or else for all that `dvc repro` trains."""
    for name in names or read_params()["systems"]:
        download(name, profile)


if __name__ == "__main__":
    run(main)
