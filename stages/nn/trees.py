"""Rows of tokens as prefix trees, so that a causal model reads the text they share only once.

A causal model's state at a token depends only on the tokens up to it. So rows that start alike
can share those states: each node attends to its ancestors, and its position is its depth.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..core.progress import chunks
from .architectures import positions_of
from .devices import to_device
from .packed import rounded_up

Ids = tuple[int, ...]

MOST_NODES = 768  # two set-ups fit, and attention, which is quadratic, stays a small share
NODE_STEP = 16  # sizes are rounded up, as in `packed`
ROWS_APART = 16  # in one padded batch
ROWS_AT_ONCE = 48  # sorted rows to make trees from, where all the rows would take too much memory
# The names in config.json for how far back a layer may look.
WINDOWS = ("sliding_window", "attention_chunk_size", "window_size", "attention_window_size")
LEAK = 1e-5  # how far a branch's states may move when only its sibling changes
ROUNDING = 0.1  # how far 16-bit rounding may move them


@dataclass(frozen=True)
class Layout:
    """Some rows as one input for a stock causal model: a tree, or a padded batch.

    `ids` is (lines, slots). `paths` gives each row's slots in it, counted through all the lines.
    A tree is one line, and has each node's depth and the end of its descendants, which follow it.
    """

    ids: Tensor
    paths: dict[Ids, list[int]]
    depths: Tensor | None = None
    ends: Tensor | None = None

    def arguments(self, device: torch.device, dtype: torch.dtype) -> dict[str, Tensor]:
        """What the model must be told. A batch needs nothing, as its padding comes last."""
        if self.depths is None or self.ends is None:
            return {}
        nodes = torch.arange(len(self.ends), device=device)
        is_ancestor = (nodes <= nodes[:, None]) & (nodes[:, None] < to_device(self.ends, device))
        mask = torch.zeros_like(is_ancestor, dtype=dtype)
        mask.masked_fill_(~is_ancestor, torch.finfo(dtype).min)
        positions = to_device(self.depths, device)
        return {"attention_mask": mask[None, None], "position_ids": positions[None]}


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens two rows start with in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(first), len(second)))


def apart(rows: Sequence[Ids]) -> Layout:
    """Each row on a line of its own."""
    ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
    starts = range(0, ids.numel(), ids.shape[1])
    paths = {
        row: list(range(start, start + len(row))) for row, start in zip(rows, starts, strict=True)
    }
    return Layout(ids, paths)


def tree(rows: Sequence[Ids], most_nodes: int = MOST_NODES) -> Layout:
    """The rows as one tree. Filler, which nothing attends to, never takes it past `most_nodes`."""
    ids: list[int] = []
    depths: list[int] = []
    ends: dict[int, int] = {}
    paths: dict[Ids, list[int]] = {}
    previous: Ids = ()
    for row in sorted(set(rows)):
        shared, start = shared_length(previous, row), len(ids)
        ids += row[shared:]
        depths += range(shared, len(row))
        paths[row] = [*paths.get(previous, [])[:shared], *range(start, len(ids))]
        ends |= dict.fromkeys(paths[row], len(ids))
        previous = row
    filler = [0] * (min(rounded_up(len(ids), NODE_STEP), most_nodes) - len(ids))
    all_ends = [ends.get(node, node + 1) for node in range(len(ids) + len(filler))]
    return Layout(
        torch.tensor([ids + filler]), paths, torch.tensor(depths + filler), torch.tensor(all_ends)
    )


def _groups(rows: Sequence[Ids], most_nodes: int) -> Iterator[Sequence[Ids]]:
    """Runs of sorted rows that each fit in a tree, cut where neighbours share the least."""
    shared = [0, *(shared_length(a, b) for a, b in pairwise(rows))]
    start = 0
    while start < len(rows):
        end, nodes = start + 1, len(rows[start])
        while end < len(rows) and (nodes := nodes + len(rows[end]) - shared[end]) <= most_nodes:
            end += 1
        if end < len(rows):
            end = min(range(end, (start + end) // 2, -1), key=shared.__getitem__)
        yield rows[start:end]
        start = end


def layouts(rows: Sequence[Ids], most_nodes: int) -> list[Layout]:
    """Every distinct row, in trees of up to `most_nodes`, or in padded batches if that is 0.

    They depend on the rows' tokens alone, and not on their order.
    """
    distinct = sorted(set(rows))
    if not most_nodes:
        return [apart(batch) for batch in chunks(sorted(distinct, key=len), ROWS_APART)]
    # A row that is too long for a tree is left alone, and so gets the model's own mask.
    return [
        tree(group, most_nodes) if len(group) > 1 else apart(group)
        for group in _groups(distinct, most_nodes)
    ]


def distance(states: Tensor, expected: Tensor) -> float:
    """The size of the difference, as a share of the size of what was expected."""
    return float((states - expected).float().norm() / expected.float().norm())


def _honours_trees(read: Callable[[Layout], Tensor]) -> bool:
    """Whether a small tree's last branch is read as if it were a row of its own.

    Rounding could hide a small fault in that comparison, so two exact ones follow it.
    """
    trunk = (11, 12, 13, 14)
    sibling, other_sibling, row = ((*trunk, *range(n, n + 6)) for n in (20, 30, 40))

    def branch(layout: Layout) -> Tensor:
        return read(layout).flatten(0, 1)[layout.paths[row][len(trunk) :]]

    layout = tree([sibling, row])
    states = branch(layout)
    in_line = Layout(layout.ids, layout.paths, torch.arange(layout.ids.numel()), layout.ends)
    return (
        distance(states, branch(apart([row]))) < ROUNDING
        and distance(states, branch(tree([other_sibling, row]))) < LEAK  # no recurrence
        and not states.equal(branch(in_line))  # it takes its positions from us
    )


def largest_tree(config: Any, read: Callable[[Layout], Tensor]) -> int:
    """The most nodes that a model reads as a tree, or 0 if it must read rows apart.

    `read` gives the model's final states, (lines, slots, width). Our mask replaces a sliding
    window's, so a tree is no larger than the window, which then hides nothing.
    """
    try:
        with torch.no_grad():
            if not _honours_trees(read):
                return 0
    except torch.OutOfMemoryError:
        raise
    except Exception:  # each architecture refuses such a mask in its own way
        return 0
    limits = [positions_of(config), *(getattr(config, name, None) for name in WINDOWS)]
    return min([MOST_NODES, *(limit for limit in limits if isinstance(limit, int) and limit > 0)])
