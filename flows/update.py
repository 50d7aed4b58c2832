"""`make update`: keep the committed results that are current, and run only what is stale.

`dvc repro --allow-missing` would skip a stale stage's missing inputs, delete that stage's outputs,
and then fail. So inputs are built first, and only for a stage that has to run anyway.
"""

import shutil
import sys
from argparse import Namespace
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from .graph import Pipeline
from .processes import FlowError, Log, stream


@dataclass(frozen=True)
class Updater:
    root: Path
    log: Log | None = None
    remote: str = ""  # the DVC remote to restore results from

    def dvc(self, *arguments: str) -> None:
        stream(sys.executable, "-m", "dvc", *arguments, cwd=self.root, log=self.log)

    def run(self, pipeline: Pipeline, name: str) -> None:
        for maker, out in pipeline.missing_inputs(name):
            if out.exists:  # made along with an earlier one
                continue
            if twin := pipeline.committed_twin(out):
                Path(out.fs_path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(twin, out.fs_path)
            else:
                self.run(pipeline, maker)
        if not pipeline.stages[name].cmd:  # a file tracked with `dvc add`
            self.dvc("pull" if self.remote else "checkout", name)
        else:
            self.dvc("repro", *(["--pull"] if self.remote else []), "--single-item", name)

    def catch_up(self, names: Collection[str] | None = None) -> None:
        """Run each stage of `names`, or of the whole pipeline, that needs it.

        It looks again from the top each time: an input rebuilt on another CPU has other bytes,
        which can make an earlier stage stale.
        """
        ran: list[str] = []
        while True:
            pipeline = Pipeline(self.root)
            wanted = [name for name in pipeline.order if names is None or name in names]
            done = {name for name in ran if pipeline.stages[name].always_changed}
            due = next((n for n in wanted if n not in done and pipeline.needs_running(n)), None)
            if due is None:
                return
            if ran[-1:] == [due]:
                raise FlowError(f"{due} is still stale after running: does it change its inputs?")
            self.run(pipeline, due)
            ran.append(due)


def main(arguments: Namespace) -> None:
    Updater(Path.cwd()).catch_up()
    print("Everything is up to date: reports/index.html")
