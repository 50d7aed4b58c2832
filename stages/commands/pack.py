"""`ambistory pack`"""

from argparse import Namespace
from pathlib import Path

from ..core.errors import warn
from ..core.files import new_folder, write_text
from ..core.manifest import CARD
from ..rating.card import model_card
from ..rating.packs import load_model, write_pack
from ..rating.rows import RowModels
from ..report.leaderboard import leaderboard
from ..runs.status import Status
from ..stats.splits import scored_splits
from ..systems import BUILT_IN


def main(arguments: Namespace) -> None:
    name, status = arguments.system, Status(Path())
    with new_folder(arguments.dir) as draft:
        whole = RowModels(status).component(name)
        write_pack(whole, draft)
        (draft / CARD).touch()
        load_model(draft)  # so that what is handed on is known to load, and to rate as it did
        if stale := status.stale_splits(status.store.row(name)):
            warn(f"the card leaves out stale {' and '.join(stale)} scores: see `ambistory status`")
        is_scored = bool(status.current.rows[name].predictions)
        entry = leaderboard(status.current, scored_splits(), [name])[0] if is_scored else None
        own = sorted({manifest.family for manifest in whole.manifests()} - set(BUILT_IN))
        for family in own:
            warn(f"the folder holds no code, so it loads only where stages/systems/{family}.py is")
        write_text(draft / CARD, model_card(whole, entry, status.store.snapshot.is_sample, own))
    print(arguments.dir)
