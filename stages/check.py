"""Refuse bad parameters, write every plan, and clear away what removed rows left behind."""

from pathlib import Path

from .core.errors import run
from .core.files import staged
from .plan import plan_texts, system_class
from .workspace import paths
from .workspace.leftovers import clear_leftovers
from .workspace.plans import Planner
from .workspace.settings import settings_of


def main() -> None:
    planner = Planner.of(Path(), system_class)
    texts, rows = plan_texts(planner)
    with staged(paths.PLANS) as draft:
        for path, text in texts.items():
            file = draft / Path(path).relative_to(paths.PLANS)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
    clear_leftovers(Path(), settings_of(planner.params), rows)


if __name__ == "__main__":
    run(main)
