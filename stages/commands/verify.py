"""`ambistory verify`"""

import sys
from argparse import Namespace
from pathlib import Path

from ..core.errors import UserError, first_few, warn
from ..runs.migrations import add_missing_lists, migrate_results
from ..synonyms import synonyms_in
from ..verify.candidates import candidates
from ..verify.carrying import Verified, verify_runs
from ..workspace.git import find_commit
from ..workspace.pipeline import COSTLY_STAGES, Pipeline
from ..workspace.update import Updater


def describe(found: Verified) -> str:
    """One line on a rehearsed run: what agreed, or what differed."""
    verification, origin = found.verification, found.verification.commit[:7]
    if not verification.difference:
        upgrades = "".join(f" and {upgrade}" for upgrade in verification.upgrades)
        agreed = "; ".join(verification.agreed)
        return f"{found.run.result.label}: carried over from {origin}{upgrades}. Equal: {agreed}."
    outcome = "accepted" if verification.accepted else "NOT carried over"
    detail = f" ({found.detail})" if found.detail else ""
    return f"{found.run.result.label}: {outcome} from {origin}: {verification.difference}{detail}"


def run_cheap_stages(updater: Updater) -> None:
    """Run what is stale and neither trains nor predicts, nor waits for a stage that does."""

    def cheap(pipeline: Pipeline) -> set[str]:
        stale = filter(pipeline.is_stale, pipeline.order)
        needy = [
            name
            for name in stale
            if any(stage.startswith(COSTLY_STAGES) for stage in pipeline.with_makers([name]))
        ]
        return set(pipeline.order) - set(pipeline.with_descendants(*needy))

    updater.catch_up(cheap)


def main(arguments: Namespace) -> None:
    root, why = Path.cwd(), " ".join((arguments.accept or "").split())
    if arguments.accept is not None and not why:
        raise UserError("--accept needs the reason, which every page will show")
    revision = arguments.revision and find_commit(root, arguments.revision)
    if arguments.revision and not revision:
        raise UserError(f"{arguments.revision!r} is not a branch or commit here")
    add_missing_lists(root)
    updater = Updater(root, log=lambda line: None)
    updater.provide("prepare")
    migrate_results(root, synonyms_in)
    updater.provide("synonyms")
    if not (runs := candidates(root)):
        print("No result is stale only through code or libraries. See `ambistory status`.")
        return
    print(f"Rehearsing {len(runs)} run(s) under the old code and the new.", file=sys.stderr)
    unfound, differing = [run.result.label for run in runs], []
    for found in verify_runs(root, runs, revision, why):
        print(describe(found), flush=True)
        unfound.remove(found.run.result.label)
        if not found.verification.carries_over:
            differing.append(found.run.result.label)
    print("Running the stages that train nothing.", file=sys.stderr)
    try:
        run_cheap_stages(updater)
    except UserError as error:
        warn(f"the evidence is kept, but `ambistory update` has more to do: {error}")
    faults = []
    if unfound:
        place = arguments.revision or "git's history"
        faults.append(
            f"the code and libraries that made these were not found in {place}:"
            f" {first_few(unfound)}. Name the commit with --from, after `git fetch --unshallow` if"
            " this clone is shallow."
        )
    if differing:
        faults.append(
            f"these stay stale: {first_few(differing)}. Undo the change, run them again as"
            " `ambistory status` says, or keep them with --accept WHY."
        )
    if faults:
        raise UserError("\n".join(faults))
    print("Commit dvc.lock and reports/, with the change itself.")
