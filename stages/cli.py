"""The `ambistory` command. It imports a command's module only to run it, so help is instant."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from . import _collect_seldom
from .core.errors import UserError, run, warn
from .workspace.release import is_workspace, outdated, version

ANYWHERE = {"init", "validate", "score", "compare", "bench"}
FLOWS = {"serve", "sweep", "long"}
ROW_EDITS = {"add", "combine", "remove"}


def parser() -> argparse.ArgumentParser:
    """Every command with its options."""
    top = argparse.ArgumentParser(
        prog="ambistory", description="Rate word senses in stories: SemEval-2026 Task 5."
    )
    top.add_argument("--version", action="version", version=f"ambistory {version()}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, purpose: str, *paths: str, json: bool = False) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=purpose, description=purpose)
        for path in paths:
            command.add_argument(path, type=Path, metavar=path.upper())
        if json:
            command.add_argument("--json", action="store_true", help="print JSON")
        return command

    init = add("init", "make a new workspace", "dir")
    init.add_argument("--sample", action="store_true", help="use the built-in sample")
    add("validate", "check a corpus file, or your own stories", "file")
    score = add("score", "score a file of predictions", "file", json=True)
    score.add_argument("--gold", type=Path, required=True, help="a corpus file or solution.jsonl")
    compare = add("compare", "B minus A, with paired intervals and p-values", json=True)
    for side in ("a", "b"):
        compare.add_argument(side, metavar=side.upper(), help="a row, or with --gold a file")
    compare.add_argument("--gold", type=Path, help="a corpus file")
    compare.add_argument("--split", choices=["dev", "test"], help="for rows; dev by default")
    rate = add("rate", "rate your own stories with a trained system", "file")
    source = rate.add_mutually_exclusive_group(required=True)
    source.add_argument("--system", help="a row of this workspace")
    source.add_argument("--model", help="a packed folder, a saved model's folder or a hub name")
    rate.add_argument("--output", type=Path, help="write your columns and a rating to this file")
    pack = add("pack", "write a folder that rates on its own, with a model card", "dir")
    pack.add_argument("--system", required=True)
    imported = add("add", "make a row of predictions that were made elsewhere")
    combine = add("combine", "declare the mean of other rows, as a row")
    for command in (imported, combine, add("remove", "take a row out of params.yaml and reports/")):
        command.add_argument("name", metavar="NAME")
    for split in ("dev", "test"):
        imported.add_argument(f"--{split}", type=Path, metavar="FILE")
    combine.add_argument("rows", nargs="+", metavar="ROW")
    combine.add_argument("--weights", nargs="+", help="one number for each row, or `fit`")
    combine.add_argument("--calibrate", action="store_true", help="also declare NAME_calibrated")
    for command in (imported, combine):
        command.add_argument("--note", help="shown beside the row")
    submit = add("submit", "write the Codabench zip")
    submit.add_argument("--system", required=True)
    submit.add_argument("--test", type=Path, help="the test file, redacted or not")
    submit.add_argument("--output", type=Path, default=Path("submission.zip"))
    export = add("export", "write tables and figures for a paper", "dir")
    export.add_argument("--systems", help="only these rows, as A,B")
    export.add_argument("--split", choices=["dev", "test"])
    export.add_argument("--baseline", metavar="ROW", help="mark the rows that differ from it")
    changes = add("changes", "compare committed results with a base revision's", json=True)
    changes.add_argument("revision", nargs="?", help="a branch, commit or experiment")
    changes.add_argument("--base", default="main")
    changes.add_argument("--check", action="store_true", help="fail if any result is stale")
    bench = add("bench", "time training and prediction beside stock libraries", json=True)
    instead = bench.add_mutually_exclusive_group()
    instead.add_argument("--commands", action="store_true", help="time the commands and the API")
    instead.add_argument("--causal", action="store_true", help="time a causal language model")
    instead.add_argument("--requests", action="store_true", help="time concurrent requests")
    bench.add_argument("--system", help="with --commands, also rate with this trained row")
    bench.add_argument("--size", choices=["tiny", "base", "large"], default="base")
    bench.add_argument("--device", choices=["auto", "cpu", "cuda", "mps"], default="auto")
    bench.add_argument("--precision", choices=["auto", "fp32", "bf16", "fp16"], default="auto")
    add("status", "list what is stale, why, and what mends it", json=True)
    verify = add("verify", "keep results through a change of code or libraries, by rehearsing them")
    verify.add_argument(
        "--from", dest="revision", metavar="REV", help="has the code that made them"
    )
    verify.add_argument("--accept", metavar="WHY", help="also keep those whose rehearsals differ")
    add("update", "run what is stale, keeping committed results that are current")
    reask = add("reask", "ask a prompted system's model again, ignoring its cached replies")
    reask.add_argument("name", metavar="NAME")
    add("upgrade", "bring a workspace made by `init` to the installed release")
    serve = add("serve", "start Prefect and serve the nightly flow")
    serve.add_argument("--port", type=int, help="on loopback, instead of pyproject.toml's")
    sweep = add("sweep", "run the sweep's unfinished runs")
    long = add("long", "make the long runs, which `dvc repro` leaves alone")
    long.add_argument("names", nargs="*", metavar="NAME", help="only these")
    long.add_argument(
        "--model",
        action="store_true",
        dest="wants_model",
        help="even if it is current, have its model here",
    )
    for command in (sweep, long):
        command.add_argument("--test", action="store_true", help="score test too")
    sweep.add_argument(
        "--minutes", type=float, help="after the first run, start none later than this"
    )
    return top


def enter_workspace(command: str, argv: tuple[str, ...]) -> None:
    """Hand over to the workspace's copy of the code, which sees the user's own systems."""
    if not is_workspace(Path()):
        raise UserError("run this at the root of a workspace (`ambistory init DIR` makes one)")
    if command != "upgrade" and __package__ != "stages":
        if message := outdated(Path()):
            warn(message)
        os.execv(sys.executable, [sys.executable, "-m", "stages.cli", *argv])


def dispatch(*argv: str) -> None:
    """Run one command, in the workspace's own copy of the code if it needs a workspace."""
    arguments = parser().parse_args(argv)
    command = arguments.command
    if command == "compare" and not arguments.gold:
        if Path(arguments.a).is_file() or not is_workspace(Path()):
            raise UserError("give --gold to compare two files, or name two rows in a workspace")
        enter_workspace(command, argv)
    elif command not in ANYWHERE and not getattr(arguments, "model", None):
        enter_workspace(command, argv)
    # Flows run their stages in a checkout elsewhere, from where a relative folder is lost.
    if (source := os.environ.get("AMBISTORY_DATA")) and Path(source).is_dir():
        os.environ["AMBISTORY_DATA"] = str(Path(source).resolve())
    if command in ROW_EDITS:
        getattr(importlib.import_module(f"{__package__}.commands.rows"), command)(arguments)
        return
    module = f"flows.{command}" if command in FLOWS else f"{__package__}.commands.{command}"
    importlib.import_module(module).main(arguments)


def main() -> None:
    _collect_seldom()
    run(dispatch)


if __name__ == "__main__":
    main()
