"""`ambistory pack`"""

from argparse import Namespace
from pathlib import Path

from ..core.errors import warn
from ..core.files import new_folder, write_text
from ..rating.card import model_card
from ..rating.current import Current
from ..rating.packs import load_model, write_pack
from ..results.leaderboard import is_sample, leaderboard
from ..results.splits import scored_splits
from ..results.standing import Standing
from ..systems import BUILT_IN


def main(arguments: Namespace) -> None:
    name, workspace = arguments.system, Path()
    with new_folder(arguments.dir) as draft:
        whole, standing = Current(workspace).part(name), Standing.of(workspace)
        write_pack(whole, draft)
        load_model(draft)  # so that what is handed on is known to load, and to rate as it did
        if stale := standing.stale.get(name):
            warn(f"the card leaves out stale {' and '.join(stale)} scores: see `ambistory status`")
        is_scored = name in standing.snapshot.results
        entry = leaderboard(standing.snapshot, scored_splits(), [name])[0] if is_scored else None
        own = sorted({p.record["family"] for p in whole.walk() if p.folder} - set(BUILT_IN))
        for family in own:
            warn(f"the folder holds no code, so it loads only where stages/systems/{family}.py is")
        write_text(draft / "README.md", model_card(whole, entry, is_sample(standing.snapshot), own))
    print(arguments.dir)
