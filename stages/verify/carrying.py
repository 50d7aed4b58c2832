"""Rehearsing every stale run, and committing to its evidence what may be kept."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.files import digest, write_json
from ..runs.evidence import Step, Verification, add_verification
from ..runs.plans import PlansByStep
from ..workspace import paths
from .candidates import Candidate, plan_hashes
from .origins import Origin, find_origins
from .rehearsal import Difference, Findings, StandIns, rehearsing
from .rehearsal_data import RehearsalData
from .sides import Side


@dataclass(frozen=True)
class Verified:
    """A run that has been rehearsed, with the evidence that was written for it."""

    run: Candidate
    verification: Verification
    detail: str  # of its difference, for the terminal alone


def _steps_to_keep(run: Candidate, old: PlansByStep, difference: Difference | None) -> list[str]:
    """Those before the one that differs, short of any that must be stale for it to run again."""
    steps = list(run.plans)
    if not difference:
        return steps
    if difference.step not in steps:
        return []
    up_to_it = steps[: steps.index(difference.step) + 1]
    changed = [i for i, step in enumerate(up_to_it) if old[step] != run.plans[step]]
    return steps[: max(changed, default=0)]


def _verification(
    run: Candidate, old: PlansByStep, commit: str, found: Findings, why: str
) -> Verification:
    accepted = why if found.difference else ""
    kept = _steps_to_keep(run, old, None if accepted else found.difference)
    return Verification(
        result=run.result.fingerprint,
        commit=commit,
        libraries=run.made_by.libraries,
        new_libraries=run.plan.libraries,
        agreed=found.agreed,
        difference=found.difference.summary if found.difference else "",
        accepted=accepted,
        steps={
            step: Step(verified=digest(plan), kept=old[step] if step in kept else None)
            for step, plan in run.plans.items()
        },
    )


def _record_unknown_plans(root: Path, run: Candidate, old: PlansByStep) -> None:
    """A migrated lock lacks some plans, which are known once the code that made it is."""
    if (lock := run.result.lock) and None in run.recorded.values():
        for step, known in plan_hashes(old).items():
            path = paths.plan(run.result.key, step).as_posix()
            for entry in lock.parts.values():
                if path in entry.inputs:
                    entry.inputs[path] = known
        write_json(root / run.result.lock_file, lock.model_dump())


def _rehearse(
    root: Path, origin: Origin, new: Side, data: RehearsalData, stand_ins: StandIns
) -> Iterator[tuple[Candidate, PlansByStep, Findings]]:
    ready = []
    for run, old in origin.runs:
        try:
            ready.append((run, old, stand_ins.for_run(run)))
        except Difference as obstacle:
            yield run, old, Findings(difference=obstacle)
    with rehearsing(root, origin.side, new, data) as rehearsals:
        rehearsals.declare([(run, stand_in) for run, _, stand_in in ready])
        for run, old, stand_in in ready:
            yield run, old, rehearsals.rehearse(run, stand_in)


def verify_runs(
    root: Path, runs: Sequence[Candidate], revision: str | None = None, accepted: str = ""
) -> Iterator[Verified]:
    """Each run whose old code is found, once its evidence is written."""
    data = RehearsalData.of(root)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        new, stand_ins = Side.of_working_tree(root, scratch / "new"), StandIns(root, scratch)
        for origin in find_origins(root, runs, revision, scratch):
            for run, old, found in _rehearse(root, origin, new, data, stand_ins):
                verification = _verification(run, old, origin.commit, found, accepted)
                add_verification(root / run.evidence_file, verification)
                _record_unknown_plans(root, run, old)
                yield Verified(
                    run, verification, found.difference.detail if found.difference else ""
                )
