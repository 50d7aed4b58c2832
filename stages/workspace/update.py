"""Keeping the committed results that are current, and running only what is stale.

`dvc repro --allow-missing` would skip a stale stage's missing inputs, and then fail for want of
them. So inputs are built first, and only for a stage that has to run anyway.
"""

import shutil
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError
from .pipeline import CHECK, Pipeline
from .processes import NO_ESTIMATE, Log, stream


@dataclass(frozen=True)
class Updater:
    """Runs a workspace's stages through DVC."""

    root: Path
    log: Log | None = None
    remote: str = ""  # the DVC remote to restore results from

    def dvc(self, *arguments: str) -> None:
        """Run one DVC command there, passing its output on."""
        stream(
            sys.executable,
            "-m",
            "dvc",
            *arguments,
            cwd=self.root,
            log=self.log,
            env={NO_ESTIMATE: "1"},
        )

    def run(self, pipeline: Pipeline, names: Collection[str], force: bool = False) -> None:
        """These stages and the makers of what they lack, in one call, since DVC starts slowly."""
        wanted = pipeline.with_makers(names)
        for _, out in (missing for name in wanted for missing in pipeline.missing_inputs(name)):
            if twin := pipeline.committed_twin(out):
                Path(out.fs_path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(twin, out.fs_path)
        if pipeline.needs_running(CHECK):
            wanted.add(CHECK)
        if added := [name for name in wanted if not pipeline.stages[name].cmd]:  # by `dvc add`
            self.dvc("pull" if self.remote else "checkout", *added)
        if stages := [name for name in pipeline.order if name in wanted and name not in added]:
            options = ["--pull"] if self.remote else []
            options += ["--force"] if force else []
            self.dvc("repro", *options, "--single-item", *stages)

    def catch_up(
        self,
        names: Collection[str] | Callable[[Pipeline], Collection[str]] | None = None,
        before_wave: Callable[[Pipeline], None] | None = None,
    ) -> None:
        """Run each stage of `names`, or of the whole pipeline, that needs it.

        `names` may be a function, which chooses them anew before each wave.

        It looks again after each wave: a stage may give the same bytes as before, and an input
        rebuilt on another CPU has other bytes, which can make an earlier stage stale.
        """
        ran: list[list[str]] = []
        while True:
            pipeline = Pipeline(self.root)
            # A stage that is always stale runs once.
            done = {name for wave in ran for name in wave if pipeline.stages[name].always_changed}
            chosen = names(pipeline) if callable(names) else names
            wanted = set(pipeline.order if chosen is None else chosen) - done
            due = [
                name for name in pipeline.order if name in wanted and pipeline.needs_running(name)
            ]
            waits = set(due) - {CHECK}
            wave = [name for name in due if waits.isdisjoint(pipeline.with_ancestors(name)[:-1])]
            if not wave:
                return
            if ran[-1:] == [wave]:
                raise UserError(
                    f"{wave[0]} is still stale after running: does it change its inputs?"
                )
            if before_wave:
                before_wave(pipeline)
            self.run(pipeline, wave)
            ran.append(wave)

    def provide(self, *names: str) -> None:
        """Bring these stages up to date, and have their outputs here."""
        self.catch_up(Pipeline(self.root).with_ancestors(*names))
        pipeline = Pipeline(self.root)
        if lacking := [n for n in names if not all(out.exists for out in pipeline.stages[n].outs)]:
            self.run(pipeline, lacking)
