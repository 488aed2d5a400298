import random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from qtl.data.tree import Shape
from qtl.kernels.schedule import NO_WORD, batches, plan, plant
from tests.parts import VOCABULARY, random_tree


def nested(tree, node):
    """The earliest word below a node, and the node as (word's row, children)."""
    below = sorted(nested(tree, k) for k, parent in enumerate(tree.parents) if parent == node + 1)
    word = VOCABULARY.rows([tree.words[node]])[0] if node < len(tree.words) else NO_WORD
    return min([node, *(first for first, _ in below)]), (word, tuple(sub for _, sub in below))


@settings(max_examples=60)
@given(st.sampled_from(Shape), st.lists(st.integers(1, 12), min_size=1, max_size=8), st.integers())
def test_each_distinct_subtree_is_there_once_at_its_height(shape, sizes, seed):
    rng = random.Random(seed)
    trees = [random_tree(shape, size, rng) for size in sizes]
    picks = rng.choices(range(len(trees)), k=5)
    s = plan(plant(trees, VOCABULARY), np.array(picks, np.int32))

    nodes, heights = [], []
    for node, word in enumerate(s.word):
        below = s.children[s.first[node] : s.first[node + 1]]
        nodes.append(
            (NO_WORD if word == NO_WORD else s.words[word], tuple(nodes[k] for k in below))
        )
        heights.append(max((heights[k] + 1 for k in below), default=0))

    picked = [trees[pick] for pick in picks]
    assert [nodes[root] for root in s.roots] == [nested(t, t.parents.index(0))[1] for t in picked]
    assert sorted(nodes) == sorted({nested(t, k)[1] for t in picked for k in range(len(t.parents))})
    assert heights == np.repeat(range(len(s.heights) - 1), np.diff(s.heights)).tolist()
    assert len(set(s.words)) == len(s.words)


def test_batches_keep_pairs_together_and_lose_nothing():
    rng = random.Random(0)
    trees = [random_tree(Shape.DEPENDENCY, rng.randint(1, 900), rng) for _ in range(40)]
    parts = [trees[part] for part in batches(trees, together=2)]
    assert len(parts) > 2
    assert [tree for part in parts for tree in part] == trees
    assert all(len(part) % 2 == 0 for part in parts)
