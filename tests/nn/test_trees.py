import random

import torch
from hypothesis import given
from hypothesis import strategies as st

from stages.nn.trees import layouts, tree

ROWS = st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=9).map(tuple), min_size=1)


def test_a_small_tree_by_hand():
    layout = tree([(5, 8), (5, 6, 7), (5, 6), (9,)], most_nodes=6)
    assert layout.ids.tolist() == [[5, 6, 7, 8, 9, 0]]
    assert layout.paths == {(5, 6): [0, 1], (5, 6, 7): [0, 1, 2], (5, 8): [0, 3], (9,): [4]}
    arguments = layout.arguments(torch.device("cpu"), torch.float32)
    assert arguments["position_ids"].tolist() == [[0, 1, 2, 1, 0, 0]]
    seen = [line.eq(0).nonzero()[:, 0].tolist() for line in arguments["attention_mask"][0, 0]]
    assert seen == [[0], [0, 1], [0, 1, 2], [0, 3], [4], [5]]


@given(ROWS, st.integers(0, 30))
def test_every_row_is_laid_out_once_and_sees_only_itself(rows, most_nodes):
    found = layouts(rows, most_nodes)
    assert sorted(row for layout in found for row in layout.paths) == sorted(set(rows))
    for layout in found:
        mask = layout.arguments(torch.device("cpu"), torch.float32).get("attention_mask")
        for row, path in layout.paths.items():
            assert tuple(layout.ids.flatten()[path].tolist()) == row
            if mask is not None:
                assert mask[0, 0, path[-1]].eq(0).nonzero()[:, 0].tolist() == path
                assert layout.ids.numel() <= most_nodes
    shuffled = layouts(random.Random(0).sample(rows, len(rows)), most_nodes)
    assert [layout.paths for layout in shuffled] == [layout.paths for layout in found]


def test_trees_are_cut_between_set_ups():
    rows = [(1, *[story] * 10, sense) for story in range(2, 7) for sense in range(6)]
    assert [len(layout.paths) for layout in layouts(rows, 45)] == [12, 12, 6]
