"""`ambistory upgrade`: a three-way merge of the installed release's files, through git."""

import os
import tempfile
from argparse import Namespace
from pathlib import Path

from packaging.version import Version

from ..core.errors import UserError, first_few, warn
from ..workspace.git import define_merge_drivers, git, merge_driver, try_git
from ..workspace.release import version
from ..workspace.snapshot import Snapshot
from ..workspace.starter import RELEASED, SAMPLE, STARTED, write_starter
from .merging import colliding_rows

HERE = Path()


def last_release() -> str:
    """The commit with the files as a release gave them, before any edit of the user's."""
    subjects = f"--grep=^({STARTED}$|{RELEASED} )"
    if not (commit := git(HERE, "log", "-1", "--topo-order", "--format=%H", "-E", subjects)):
        raise UserError(
            "this workspace's history does not begin with `ambistory init`, so there is no base to"
            " merge from. In a clone of the repository, use `git pull`."
        )
    return commit


def commit_release(base: str, scratch: Path) -> str | None:
    """The installed release's files, as a child of `base`. None if they are the same."""
    sample = Snapshot(base).params["data"]["source"] == SAMPLE.as_posix()
    write_starter(files := scratch / "files", sample)
    env = {
        "GIT_DIR": git(HERE, "rev-parse", "--absolute-git-dir"),
        "GIT_WORK_TREE": str(files),
        "GIT_INDEX_FILE": str(scratch / "index"),
    }
    git(files, "add", "--all", "--force", env=env)
    if (tree := git(files, "write-tree", env=env)) == git(HERE, "rev-parse", f"{base}^{{tree}}"):
        return None
    return git(HERE, "commit-tree", tree, "-p", base, "-m", f"{RELEASED} {version()}")


def refuse_overwriting(base: str, commit: str) -> None:
    """Refuse an ignored file where the release adds one, which git would silently replace."""
    changed = git(
        HERE, "diff", "--name-only", "--no-renames", "--diff-filter=d", "-z", base, commit
    )
    tracked = set(git(HERE, "ls-files", "-z").split("\0"))
    in_the_way = set()
    for file in map(Path, filter(None, changed.split("\0"))):
        # A file may also stand where the release has a folder.
        places = [file, *(folder for folder in file.parents if not folder.is_dir())]
        in_the_way |= {place.as_posix() for place in places if os.path.lexists(place)} - tracked
    if in_the_way:
        raise UserError(
            "the release has files where you have some that git ignores. Move yours away first:"
            f" {first_few(sorted(in_the_way), most=20)}"
        )


def merge(commit: str, scratch: Path) -> None:
    """Merge a release's commit. The YAML files go by key, since their layout changes."""
    (attributes := scratch / "attributes").write_text(
        "/params.yaml merge=ambistory\n/dvc.yaml merge=ambistory\n"
    )
    options = ["-c", f"core.attributesFile={attributes}"]
    options += ["-c", f"merge.ambistory.driver={merge_driver('upgrade')}"]
    try:
        git(HERE, *options, "merge", "--no-ff", "-m", f"Upgrade to ambistory {version()}", commit)
    except UserError:
        if conflicts := try_git(HERE, "diff", "--name-only", "--diff-filter=U"):
            raise UserError(
                f"you and the release both changed {', '.join(conflicts.splitlines())}. Resolve the"
                " conflicts and `git commit`, or undo the upgrade with `git merge --abort`."
            ) from None
        raise


def main(arguments: Namespace) -> None:
    if Version(old := version(HERE)) > Version(version()):
        raise UserError(f"this workspace is at {old}, newer than the installed {version()}")
    if dirty := git(HERE, "status", "--short"):
        raise UserError(f"commit or stash your changes first:\n{dirty}")
    base = last_release()
    define_merge_drivers(HERE)
    with tempfile.TemporaryDirectory() as scratch:
        if not (commit := commit_release(base, Path(scratch))):
            print(f"this workspace is already at {version()}")
            return
        refuse_overwriting(base, commit)
        if left_out := colliding_rows(*(Snapshot(at).params for at in (base, "HEAD", commit))):
            names = ", ".join(row.name for row in left_out)
            warn(f"rows of your own keep their names, so the release's are left out: {names}")
        merge(commit, Path(scratch))
    print(f"upgraded from {old} to {version()}: read CHANGELOG.md, then run `ambistory verify`")
