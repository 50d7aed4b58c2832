"""The `ambistory` command. It imports a command's module only to run it, so help is instant."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from .core.errors import UserError, run

# These run the workspace's copy of the code, so that they see a user's own systems and flows.
IN_WORKSPACE = {"rate", "submit", "export", "changes", "serve", "sweep", "update"}
FLOWS = {"serve", "sweep", "update"}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="ambistory", description="Rate word senses in stories: SemEval-2026 Task 5."
    )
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
    compare = add("compare", "B minus A, with a paired 95%% interval", "a", "b", json=True)
    compare.add_argument("--gold", type=Path, required=True, help="a corpus file")
    compare.description = "B minus A, with a paired interval"
    rate = add("rate", "rate your own stories with a trained system", "file")
    rate.add_argument("--system", required=True)
    submit = add("submit", "write the Codabench zip")
    submit.add_argument("--system", required=True)
    submit.add_argument("--test", type=Path, help="the test file, redacted or not")
    submit.add_argument("--output", type=Path, default=Path("submission.zip"))
    add("export", "write tables and figures for a paper", "dir")
    changes = add("changes", "compare committed results with a base revision's", json=True)
    changes.add_argument("revision", nargs="?", help="a branch, commit or experiment")
    changes.add_argument("--base", default="main")
    changes.add_argument("--check", action="store_true", help="fail if any result is stale")
    bench = add("bench", "time training and prediction beside stock libraries", json=True)
    bench.add_argument("--size", choices=["tiny", "base", "large"], default="base")
    bench.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    bench.add_argument("--precision", choices=["auto", "fp32", "bf16", "fp16"], default="auto")
    add("update", "run what is stale, keeping committed results that are current")
    add("serve", "start Prefect and serve the nightly flow")
    sweep = add("sweep", "run the sweep's unfinished runs")
    sweep.add_argument(
        "--minutes", type=float, help="after the first run, start none later than this"
    )
    return top


def dispatch(*argv: str) -> None:
    arguments = parser().parse_args(argv)
    if arguments.command in IN_WORKSPACE and __package__ != "stages":
        if not all(Path(name).exists() for name in ("dvc.yaml", "params.yaml", "stages/cli.py")):
            raise UserError("run this at the root of a workspace (`ambistory init DIR` makes one)")
        os.execv(sys.executable, [sys.executable, "-m", "stages.cli", *argv])
    # Flows run their stages in a checkout elsewhere, from where a relative folder is lost.
    if (source := os.environ.get("AMBISTORY_DATA")) and Path(source).is_dir():
        os.environ["AMBISTORY_DATA"] = str(Path(source).resolve())
    module = f"flows.{arguments.command}" if arguments.command in FLOWS else None
    module = module or f"{__package__}.commands.{arguments.command}"
    expected: tuple[type[Exception], ...] = ()
    if arguments.command in IN_WORKSPACE:
        expected = (importlib.import_module("flows.processes").FlowError,)
    try:
        importlib.import_module(module).main(arguments)
    except expected as error:
        raise UserError(error) from None


def main() -> None:
    run(dispatch)


if __name__ == "__main__":
    main()
