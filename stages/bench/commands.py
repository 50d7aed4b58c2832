"""Timing what users call, through the command and through the Python API."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import TypedDict

import psutil

from .. import api
from ..core.errors import UserError
from ..core.files import write_json, write_text
from ..core.submission import format_predictions
from ..workspace import paths
from ..workspace.processes import free_port, own_programs_first, supervised
from ..workspace.release import TEMPLATE
from ..workspace.starter import SAMPLE

SIZES = {"one story": 1, "the sample": 84, "the corpus": 2280, "ten times the corpus": 22800}
QUICK_SYSTEM = "cce_minilm"


class Timing(TypedDict):
    """One line of `ambistory bench --commands`."""

    what: str  # the command or call
    input: str  # one of `SIZES`
    seconds: float
    megabytes: float | None  # at its peak, where one process does the work


def _command(what: str, size: str, folder: Path, *words: object, **env: str) -> Timing:
    """Time a command in `folder`. `words` start with one of the programs beside this Python."""
    environment = os.environ | own_programs_first() | env
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            list(map(str, words)), cwd=folder, env=environment, stdout=log, stderr=log
        )
        peak = 0  # sampled, since the kernel's figure would start from this process's own
        while process.poll() is None:
            try:
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            except psutil.Error:
                break
            time.sleep(0.02)
        if process.wait():
            log.seek(0)
            raise UserError(f"{what} failed: {log.read()[-2000:]}")
    megabytes = peak / 2**20 if words[0] == "ambistory" else None  # others work in their children
    return Timing(what=what, input=size, seconds=time.perf_counter() - start, megabytes=megabytes)


def _call(what: str, size: str, work: Callable[..., object], *arguments: object) -> Timing:
    start = time.perf_counter()
    work(*arguments)
    return Timing(what=what, input=size, seconds=time.perf_counter() - start, megabytes=None)


def write_inputs(folder: Path, count: int) -> tuple[Path, Path, Path]:
    """Write `count` stories and two files of predictions for them, and give the three paths.

    The stories are the corpus's train if it is here, or else the sample's. Repeats are numbered,
    so that no system can reuse its work on them.
    """
    source = (
        paths.raw("train") if paths.raw("train").is_file() else TEMPLATE / SAMPLE / "train.json"
    )
    found = list(json.loads(source.read_bytes()).values())
    rows = {
        str(i): row | {"precontext": f"{i // len(found)}. {row['precontext']}"}
        for i, row in enumerate(islice(cycle(found), count))
    }
    stories = folder / f"{count}.json"
    first, second = folder / f"{count}a.jsonl", folder / f"{count}b.jsonl"
    write_json(stories, rows)
    for file, step in ((first, 7), (second, 11)):
        # Each file steps through the 41 tenths from 1 to 5 in its own order.
        ratings = {row_id: 1 + (int(row_id) * step % 41) / 10 for row_id in rows}
        write_text(file, format_predictions(ratings))
    return stories, first, second


def on_files(scratch: Path, model: Path, sizes: Sequence[str]) -> Iterator[Timing]:
    """Time validating, rating with the packed `model`, scoring and comparing, at each size."""
    loaded = api.load(model)
    loaded.rate(write_inputs(scratch, 2)[0])  # its first call imports Great Expectations
    for size in sizes:
        stories, first, second = write_inputs(scratch, SIZES[size])
        yield _command("validate", size, scratch, "ambistory", "validate", stories)
        yield _command("rate", size, scratch, "ambistory", "rate", stories, "--model", model)
        yield _call("Model.rate", size, loaded.rate, stories)
        if SIZES[size] > 1:
            gold = ("--gold", stories)
            yield _command("score", size, scratch, "ambistory", "score", first, *gold)
            yield _call("evaluate()", size, api.evaluate, first, stories)
            yield _command("compare", size, scratch, "ambistory", "compare", first, second, *gold)
            yield _call("compare()", size, api.compare, first, second, stories)


def with_system(scratch: Path, name: str) -> Iterator[Timing]:
    """Time rating one story with a trained system of the workspace that this runs in."""
    story, size = write_inputs(scratch, 1)[0], "one story"
    yield _command(f"rate, {name}", size, Path(), "ambistory", "rate", story, "--system", name)
    loaded = api.Workspace().load(name)
    loaded.rate(story)
    yield _call(f"Model.rate, {name}", size, loaded.rate, story)


def first_nightly(workspace: Path) -> Timing:
    """Start `ambistory serve` in a new workspace, and time its first nightly run."""
    log = workspace.with_suffix(".log")
    serve = ("ambistory", "serve", "--port", str(free_port()))
    with (
        log.open("w") as file,
        supervised(*serve, cwd=workspace, output=file, env={"AMBISTORY_DATA": ""}) as server,
    ):
        while "being served" not in log.read_text():
            if server.poll() is not None:
                raise UserError(f"serve failed: {log.read_text()[-2000:]}")
            time.sleep(0.2)
        run = ("prefect", "deployment", "run", "nightly", "--watch", "--watch-interval", "1")
        return _command("the first nightly", "the sample", workspace, *run)


def measure_commands(system: str | None) -> Iterator[Timing]:
    """Time every command in scratch workspaces, and rating with `system` if one is named."""
    with tempfile.TemporaryDirectory() as folder:
        scratch, size = Path(folder), "the sample"
        demo, night = scratch / "demo", scratch / "night"
        if system:
            yield from with_system(scratch, system)
        yield _command("init", size, scratch, "ambistory", "init", demo, "--sample")
        for what in ("dvc repro, as in make demo", "dvc repro, with nothing to do"):
            yield _command(what, size, demo, "dvc", "repro", AMBISTORY_DATA="")
        for words in (
            ["update"],
            ["export", "paper"],
            ["pack", "packed", "--system", QUICK_SYSTEM],
        ):
            yield _command(words[0], size, demo, "ambistory", *words)
        yield _call("Workspace.leaderboard", size, api.Workspace(demo).leaderboard)
        yield from on_files(scratch, demo / "packed", list(SIZES))
        _command("init", size, scratch, "ambistory", "init", night, "--sample")
        yield first_nightly(night)
