"""`ambistory init`"""

import sys
from argparse import Namespace
from pathlib import Path

from ..core.files import new_folder
from ..workspace.git import define_merge_drivers, git, try_git
from ..workspace.starter import STARTED, write_starter


def make_repository(workspace: Path) -> None:
    """Make a new workspace a git repository, with its files as the first commit."""
    git(workspace, "init", "--initial-branch=main")
    define_merge_drivers(workspace)
    git(workspace, "add", "--all", "--force")
    if not try_git(workspace, "var", "GIT_AUTHOR_IDENT"):
        # DVC experiments are commits too, so the name has to stay.
        git(workspace, "config", "user.name", "ambistory")
        git(workspace, "config", "user.email", "ambistory@localhost")
        print("git has no user name, so this workspace commits as ambistory", file=sys.stderr)
    git(workspace, "commit", "--message", STARTED)


def main(arguments: Namespace) -> None:
    with new_folder(arguments.dir) as draft:
        write_starter(draft, arguments.sample)
        make_repository(draft)
    print(f"{arguments.dir.resolve()} is ready: run `dvc repro` there")
