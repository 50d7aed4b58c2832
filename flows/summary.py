"""What a researcher reads in the morning, and whether it should fail the run."""

import json
import sys
import textwrap
from pathlib import Path
from typing import Any

from stages.core.errors import UserError
from stages.workspace.git import git
from stages.workspace.processes import output
from stages.workspace.settings import Nightly

from .checkout import Checkout


def compare(checkout: Checkout, workspace: Path, base: str, branch: str) -> dict[str, Any]:
    """What `ambistory changes --json` says of a nightly's branch, against the base."""
    try:
        commit = git(workspace, "rev-parse", "--verify", "--end-of-options", base)
    except UserError:
        return {"changes": [], "markdown": f"There are no base results: git has no `{base}`."}
    checkout.git("fetch", "--quiet", str(workspace), f"+{commit}:refs/heads/base")
    checkout.git("branch", "--force", branch)
    command = (sys.executable, "-m", "stages.cli", "changes", branch, "--base", "base", "--json")
    return json.loads(output(*command, cwd=checkout.root))


def regressions(changes: list[dict[str, Any]], margin: float) -> tuple[list[str], list[str]]:
    """The systems that got worse beyond their intervals, and those also beyond the margin."""
    drops = {c["name"]: -c["difference"]["value"] for c in changes if c["verdict"] == "worse"}
    scopes = {change["name"]: change["scope"] for change in changes}
    flags = {n: f"{n} got worse on dev by {drop:.3f} {scopes[n]}" for n, drop in drops.items()}
    return list(flags.values()), [flags[name] for name, drop in drops.items() if drop > margin]


def summarise(
    checkout: Checkout,
    workspace: Path,
    branch: str | None,
    settings: Nightly,
    failures: dict[str, str],
) -> tuple[str, list[str]]:
    """The summary as Markdown, and the reasons to fail the run."""
    problems = [f"{name} failed: {cause}" for name, cause in failures.items()]
    outcome = f"Results are on `{branch}`" if branch else "Nothing changed, so there is no branch"
    parts = [f"{outcome}. The base is `{settings.base}`."]
    if problems:
        parts += ["## Failures", *(textwrap.indent(problem, "    ") for problem in problems)]
        parts.append("What follows from a failed stage, the leaderboard included, is not updated.")
    try:
        comparison = compare(checkout, workspace, settings.base, branch or "tonight")
    except UserError as error:
        problems.append(f"the comparison failed: {error}")
        comparison = {"changes": [], "markdown": textwrap.indent(problems[-1], "    ")}
    flagged, failing = regressions(comparison["changes"], settings.margin)
    parts += [f"**Flagged:** {flag}." for flag in flagged]
    leaderboard = checkout.root / "reports" / "summary.md"
    if leaderboard.is_file():
        parts.append(leaderboard.read_text(encoding="utf-8"))
    return "\n\n".join([*parts, comparison["markdown"]]), problems + failing
