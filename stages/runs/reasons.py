"""The reasons why a result is not current: the setting, file, library or code, by name."""

import ast
import json
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path

from ..core.errors import UserError, first_few
from ..core.manifest import CHECKPOINT, Manifest, Plan
from ..core.params import Params, leaves
from ..workspace.code import Code, syntax_hash
from ..workspace.git import try_git
from ..workspace.pipeline import dvc_hash
from ..workspace.processes import output
from .plans import named

COMMITS_SEARCHED = 20  # for the recorded version of a file


class Cause(Enum):
    """What kind of thing has changed, which decides what follows."""

    INPUT = auto()  # settings or data: run it again
    OUTPUT = auto()  # a file is not the one that was recorded: restore it
    CODE = auto()  # code or libraries, which `verify` may show to compute the same
    PIPELINE = auto()  # a stage was edited, or has no record of this: run it again


@dataclass(frozen=True)
class Reason:
    """One reason why a result is not current."""

    cause: Cause
    text: str
    state: str | None = None  # a hash of what it names as that is now, to tell two changes apart
    stage: str = ""  # the stale one, if it is a stage of dvc.yaml
    is_own: bool = True  # of the result's own steps, and not of the data or of a parent
    parent: str = ""  # the row that it is made from, if that is what is stale
    setting: str = ""  # the dotted key, if it is about one
    edited: tuple[str, ...] = ()  # the files of code, if it is about those
    restoring: str = ""  # the git command that brings a recorded file back, if there is one


def may_be_verified(reasons: Iterable[Reason]) -> bool:
    """Whether a result's own code or libraries have changed, and no settings, data or output."""
    reasons = list(reasons)
    if any(reason.cause in (Cause.INPUT, Cause.OUTPUT) for reason in reasons):
        return False
    return any(reason.cause is Cause.CODE and reason.is_own for reason in reasons)


def in_words(reasons: Sequence[Reason]) -> list[str]:
    """Each reason once, with all edits of code in one. A stale parent is reason enough."""
    if parents := dict.fromkeys(reason.parent for reason in reasons if reason.parent):
        return [f"it is made from {', '.join(parents)}"]
    files = sorted({file for reason in reasons for file in reason.edited})
    texts = list(dict.fromkeys(reason.text for reason in reasons if not reason.edited))
    return [*texts, f"code has changed in {first_few(files, most=8)}"] if files else texts


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:80]


def _changed_settings(key: str, then: object, now: object, defaults: list[str]) -> Iterator[Reason]:
    if not (isinstance(then, dict) and isinstance(now, dict)):
        if then != now:
            yield Reason(
                Cause.INPUT, f"{key} was {_shown(then)}, and is {_shown(now)}", setting=key
            )
        return
    for inner in then | now:
        dotted = f"{key}.{inner}" if key else inner
        # A setting that came with newer code changes nothing while it has its default.
        if inner in then or not set(leaves(now[inner], f"{dotted}.")) <= set(defaults):
            yield from _changed_settings(dotted, then.get(inner), now.get(inner), defaults)


def _planned_settings(manifest: Manifest, now: Plan) -> Params:
    """The settings as they were asked for. Format 1 has only the commit that a name stood for."""
    if manifest.plan:
        return manifest.plan.settings
    asked, pinned = (leaves(side).get(CHECKPOINT) for side in (now.settings, manifest.settings))
    if not (asked and pinned) or re.search("@[0-9a-f]{40}$", asked):
        return manifest.settings
    same = asked.partition("@")[0] == pinned.partition("@")[0]
    encoder = manifest.settings["encoder"] | {"checkpoint": asked if same else pinned}
    return manifest.settings | {"encoder": encoder}


def plan_reasons(manifest: Manifest, now: Plan, defaults: list[str]) -> Iterator[Reason]:
    """How a plan to train differs from what made a model, in all but its code."""
    settings = _planned_settings(manifest, now)
    yield from _changed_settings("family", manifest.family, now.family, [])
    yield from _changed_settings("profile", manifest.profile, now.profile, [])
    yield from _changed_settings("", settings, now.settings, defaults)
    if not (then := manifest.plan):
        return
    paths_then, paths_now = named(then.settings), named(now.settings)
    for key in then.files | now.files:
        if paths_then.get(key) == paths_now.get(key) and then.files.get(key) != now.files.get(key):
            yield Reason(Cause.INPUT, f"{paths_now.get(key, key)} has changed")
    for library, old in then.libraries.items():
        if (new := now.libraries.get(library, old)) != old:
            yield Reason(Cause.CODE, f"{library} was {old}, and is {new}")


def altered_output(root: Path, file: str, recorded: str, is_missing: bool) -> Reason:
    """For a committed file that is not as it was written, with the command that restores it."""
    text = f"{file} is missing" if is_missing else f"{file} is not what was recorded"
    listed = try_git(root, "log", f"-{COMMITS_SEARCHED}", "--format=%h", "--", file) or ""
    for commit in ("", *listed.split()):  # the first is git's index
        with suppress(UserError):
            if dvc_hash(output("git", "show", f"{commit}:./{file}", cwd=root).encode()) == recorded:
                command = shlex.join(filter(None, ["git", "checkout", commit, "--", file]))
                return Reason(Cause.OUTPUT, f"{text}: `{command}` restores it", restoring=command)
    return Reason(Cause.OUTPUT, text)


class Edits:
    """The files of code that have changed since results were committed."""

    def __init__(self, root: Path) -> None:
        self.root, self.code = root, Code(root)
        self._edited_since = cache(self._find_edits)
        self._is_alike = cache(self._has_same_syntax)
        self._last_commit = cache(
            lambda file: try_git(root, "log", "-1", "--format=%H", "--", str(file))
        )

    def reason(self, modules: list[str], *committed: Path) -> Reason:
        """Names the edited files behind these modules, since the last commit of a `committed` file.

        The first of those that shows any edit is used.
        """
        files = list(map(self.code.file_of, modules))
        reached = self.code.reached(*(file for file in files if (self.root / file).is_file()))
        for file in committed:
            commit = self._last_commit(file)
            if not commit:
                continue
            touched = sorted(self._edited_since(commit) & reached.keys())
            if edited := [code for code in touched if not self._is_alike(code, commit)]:
                return Reason(Cause.CODE, "code has changed", edited=tuple(edited))
        return Reason(Cause.CODE, f"the code behind {' or '.join(files)} has changed")

    def _find_edits(self, commit: str) -> set[str]:
        listed = try_git(self.root, "diff", "--name-only", "--relative", commit, "--", "*.py")
        return set((listed or "").splitlines())

    def _has_same_syntax(self, file: str, commit: str) -> bool:
        """Whether only its comments, docstrings or formatting have changed."""
        with suppress(SyntaxError):
            old = try_git(self.root, "show", f"{commit}:./{file}") or ""
            return syntax_hash(ast.parse(old)) == self.code.module(file).hash
        return False
