"""Why a plan is not the one that made a result: the setting, file, library or code, by name."""

import ast
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..core.errors import first_few
from ..workspace.code import Code, syntax_hash
from ..workspace.git import try_git
from ..workspace.plans import Plan, named


@dataclass(frozen=True)
class Reason:
    text: str
    # Other code or libraries may compute the same, which other settings or data will not.
    verifiable: bool = False
    code: tuple[str, ...] = ()  # the files that were edited


def in_words(reasons: Sequence[Reason]) -> list[str]:
    """Each once, with all edits of code in one."""
    files = sorted({file for reason in reasons for file in reason.code})
    texts = list(dict.fromkeys(reason.text for reason in reasons if not reason.code))
    return [*texts, f"code has changed in {first_few(files, most=8)}"] if files else texts


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:80]


def _changed_settings(key: str, then: object, now: object, same_code: bool) -> Iterator[Reason]:
    """A setting that only one side has may have come or gone with the code."""
    if isinstance(then, dict) and isinstance(now, dict):
        for inner in then | now:
            if same_code or (inner in then and inner in now):
                dotted = f"{key}.{inner}" if key else inner
                yield from _changed_settings(dotted, then.get(inner), now.get(inner), same_code)
    elif then != now:
        yield Reason(f"{key} was {_shown(then)}, and is {_shown(now)}")


def plan_reasons(then: Plan, now: Plan) -> Iterator[Reason]:
    """All but the code, whose files `Edits` names."""
    same_code = then["code"] == now["code"]
    for key in ("family", "profile"):
        yield from _changed_settings(key, then.get(key), now.get(key), same_code)
    yield from _changed_settings("", then["settings"], now["settings"], same_code)
    paths_then, paths_now = named(then["settings"]), named(now["settings"])
    for key in then["files"] | now["files"]:
        same_path = paths_then.get(key) == paths_now.get(key)
        if same_path and then["files"].get(key) != now["files"].get(key):
            yield Reason(f"{paths_now[key]} has changed")
    for library, old in then["libraries"].items():
        if (new := now["libraries"].get(library, old)) != old:
            yield Reason(f"{library} was {old}, and is {new}", verifiable=True)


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
        """For these modules of `stages`, since the last commit of the first file that tells."""
        files = [f"stages/{module}.py" for module in modules]
        reached = self.code.reached(*(file for file in files if (self.root / file).is_file()))
        for file in committed:
            commit = self._last_commit(file)
            if not commit:
                continue
            touched = sorted(self._edited_since(commit) & reached.keys())
            if edited := [code for code in touched if not self._is_alike(code, commit)]:
                return Reason("code has changed", verifiable=True, code=tuple(edited))
        return Reason(f"the code behind {' or '.join(files)} has changed", verifiable=True)

    def _find_edits(self, commit: str) -> set[str]:
        listed = try_git(self.root, "diff", "--name-only", "--relative", commit, "--", "*.py")
        return set((listed or "").splitlines())

    def _has_same_syntax(self, file: str, commit: str) -> bool:
        """Whether only its comments, docstrings or formatting have changed."""
        with suppress(SyntaxError):
            old = try_git(self.root, "show", f"{commit}:./{file}") or ""
            return syntax_hash(ast.parse(old)) == self.code.module(file).hash
        return False
