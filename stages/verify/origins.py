"""Finding in git the code that made each result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError, warn
from ..runs.evidence import read_verifications
from ..runs.plans import PlansByStep
from ..workspace.git import find_commit, try_git
from .candidates import Candidate
from .libraries import python_with, to_install
from .sides import Side

COMMITS_TRIED = 3  # of those that wrote a run's record or evidence, each with its parent


@dataclass(frozen=True)
class Origin:
    """A commit's code with a set of libraries, and the runs that they are proved to have made."""

    commit: str
    side: Side
    runs: list[tuple[Candidate, PlansByStep]]  # each with its old plans


def _likely_commits(root: Path, run: Candidate) -> list[str]:
    """Results are mostly committed with their code, or else just after it, or not yet."""
    known = [found.commit for found in read_verifications(root / run.evidence_file)]
    files = (str(run.result.record_file), str(run.evidence_file))
    written = (try_git(root, "log", f"-{COMMITS_TRIED}", "--format=%H", "--", *files) or "").split()
    names = [*known, "HEAD", *(name for commit in written for name in (commit, f"{commit}^"))]
    return [commit for name in names if (commit := find_commit(root, name))]


def _made_on(
    side: Side, root: Path, runs: Sequence[Candidate]
) -> list[tuple[Candidate, PlansByStep]]:
    """The runs for which that code plans exactly what was recorded."""
    side.link(root, {file for run in runs for file in run.files})
    planned = side.plans({run.system: run.block(run.made_by.settings) for run in runs})
    return [(run, plans) for run in runs if (plans := run.old_plans(planned[run.system]))]


def _search(
    root: Path, runs: list[Candidate], python: Path, revision: str | None, scratch: Path
) -> Iterator[Origin]:
    likely = {run.system: [revision] if revision else _likely_commits(root, run) for run in runs}
    for commit in dict.fromkeys(commit for commits in likely.values() for commit in commits):
        if not (expected := [run for run in runs if commit in likely[run.system]]):
            continue
        side, made = Side.at_commit(root, commit, scratch / commit, python), []
        # One commit often serves all. But it cannot plan any if it lacks the family of one.
        for tried in (runs, expected) if len(expected) < len(runs) else (runs,):
            with suppress(UserError):
                made = _made_on(side, root, tried)
                break
        if made:
            yield Origin(commit, side, made)
            found = {run.system for run, _ in made}
            runs = [run for run in runs if run.system not in found]


def find_origins(
    root: Path, runs: Sequence[Candidate], revision: str | None, scratch: Path
) -> Iterator[Origin]:
    """`revision` is the only commit to try, if it is given. A run that none made is left out."""
    by_requirements = defaultdict(list)
    for run in runs:
        by_requirements[to_install(run.made_by.libraries)].append(run)
    for number, (requirements, group) in enumerate(by_requirements.items()):
        try:
            python = python_with(requirements)
        except UserError as error:
            warn(f"cannot install {', '.join(requirements)}: {error}")
            continue
        yield from _search(root, group, python, revision, scratch / f"old-{number}")
