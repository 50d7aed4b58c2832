"""What `ambistory verify` found for a run, as it is committed beside the run's record.

A result is carried over by keeping its plans: where a step's plan is now the one that was
verified, the planner writes the plan that made the result, and so DVC sees no change.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from ..core.errors import UserError
from ..core.files import digest, write_json
from ..core.manifest import Plan
from ..core.params import Strict, parse
from ..workspace import paths

REMEMBERED = 3  # verifications of one result


class Step(Strict):
    """What a verification says of one step of a run."""

    verified: str  # the digest of its plan under the new code and libraries
    kept: Any = None  # the plan that made the result, if the step is carried over


class Verification(Strict):
    """One rehearsal of a run, under what made it and under the workspace of that day."""

    result: str  # see `Result.fingerprint`
    commit: str  # has the code that made the result
    libraries: dict[str, str | None]  # that made it
    new_libraries: dict[str, str | None]
    agreed: list[str]  # what was compared and found equal, in order
    difference: str = ""  # the first thing that was not, or why nothing could be compared
    accepted: str = ""  # the reason to keep the result all the same
    steps: dict[str, Step]

    @property
    def carries_over(self) -> bool:
        """Whether the result may be kept."""
        return not self.difference or bool(self.accepted)

    @property
    def upgrades(self) -> list[str]:
        """Each library whose version differs between the two sides, in words."""
        return [
            f"{library} {old} to {new}"
            for library, old in self.libraries.items()
            if (new := self.new_libraries.get(library, old)) != old
        ]

    @property
    def made_with(self) -> str:
        """What every page says of a result that was accepted."""
        libraries = "".join(f", {name} {version}" for name, version in self.libraries.items())
        return (
            f"made with commit {self.commit[:7]}{libraries}, and kept although {self.difference}:"
            f" {self.accepted}"
        )

    def is_for(self, plans: Mapping[str, object]) -> bool:
        """Whether these plans, by step, are the very ones that were verified."""
        return all(digest(plans.get(name)) == step.verified for name, step in self.steps.items())


class Evidence(Strict):
    """The contents of verified.json."""

    format_version: Literal[1] = 1
    verifications: list[Verification]  # the latest last


def parse_verifications(text: str | None, file: Path) -> list[Verification]:
    """From the text of a verified.json, which is None if there is no such file."""
    try:
        stored = json.loads(text or '{"verifications": []}')
    except ValueError as error:
        raise UserError(f"{file} is damaged ({error}): restore it with git, or delete it") from None
    return parse(Evidence, stored, "what `verify` found", file).verifications


def read_verifications(file: Path) -> list[Verification]:
    """All that `verify` has found for a run, the latest last."""
    return parse_verifications(file.read_text("utf-8") if file.is_file() else None, file)


def add_verification(file: Path, new: Verification) -> None:
    """Add a finding to a run's evidence.

    A few earlier ones stay, for a change that is undone and a colleague's other libraries.
    """

    def still_holds(old: Verification) -> bool:
        same_plans = all(
            name in new.steps and new.steps[name].verified == step.verified
            for name, step in old.steps.items()
        )
        outdated_excuse = bool(old.accepted) and new.carries_over
        return old.result == new.result and old.carries_over and not (same_plans or outdated_excuse)

    kept = [*filter(still_holds, read_verifications(file)), new][-REMEMBERED:]
    write_json(file, Evidence(verifications=kept).model_dump())


def evidence_file(name: str, kind: str) -> Path:
    """Where `verify` writes what it found for a row, or for a run of the sweep."""
    return paths.SWEEPS / name / paths.VERIFIED if kind == "sweep" else paths.verified(name)


def kept_plans(root: Path, name: str, kind: str, plans: Mapping[str, object]) -> dict[str, object]:
    """A run's plans by step, with the old plan for each step that has been carried over.

    A step that agreed may serve other settings too. An accepted one serves only its own result,
    and a sweep's run, which shares no step, is kept whole or not at all.
    """
    kept = dict(plans)
    for verification in read_verifications(root / evidence_file(name, kind)):
        whole = verification.carries_over and verification.is_for(plans)
        if (verification.accepted or kind == "sweep") and not whole:
            continue
        for step, found in verification.steps.items():
            if found.kept is not None and digest(plans.get(step)) == found.verified:
                kept[step] = found.kept
    return kept


def serves(plan: Plan, step: str, other: str, made_by: Plan | None) -> bool:
    """Whether what another system made in a step, by the plan `made_by`, will do for `plan`."""
    kept = kept_plans(Path(), other, "trained", {step: plan.as_json()})[step]
    return made_by is not None and made_by.as_json() in (plan.as_json(), kept)


def known_difference(file: Path, plans: Mapping[str, object]) -> str:
    """What a rehearsal of these very plans found, if it left a step stale."""
    for verification in read_verifications(file):
        left = {name: step for name, step in verification.steps.items() if step.kept is None}
        if left and all(digest(plans.get(name)) == step.verified for name, step in left.items()):
            return verification.difference
    return ""
