import random

from hypothesis import given, settings
from hypothesis import strategies as st

from qtl.data.tree import Shape
from qtl.engine.schedule import Flattener, Schedule, batches
from qtl.graph.ops import Kind, Link
from tests.parts import VOCABULARY, random_tree


def nested(tree, node):
    """The earliest word below a node, and the node as (word's row, children)."""
    below = sorted(nested(tree, k) for k, parent in enumerate(tree.parents) if parent == node + 1)
    word = VOCABULARY.rows([tree.words[node]])[0] if node < len(tree.words) else None
    return min([node, *(first for first, _ in below)]), (word, tuple(sub for _, sub in below))


@settings(max_examples=60)
@given(st.sampled_from(Shape), st.lists(st.integers(1, 12), min_size=1, max_size=8), st.integers())
def test_each_distinct_subtree_is_there_once_at_its_height(shape, sizes, seed):
    rng = random.Random(seed)
    trees = rng.choices([random_tree(shape, size, rng) for size in sizes], k=5)
    s = Schedule.of(Flattener(VOCABULARY)(trees), 1)
    words, edges = s.pieces()[0].tolist(), s.rows(Kind.EDGE)
    parents, children = (
        s.links[Link.PARENT, edges],
        s.links[Link.CHILD_NODE][s.links[Link.CHILD, edges]],
    )

    nodes, heights = [], []
    for node in range(s.rows(Kind.NODE).stop):
        below = children[parents == node]
        word = None if shape is Shape.BINARY and len(below) else words[s.links[Link.WORD, node]]
        nodes.append((word, tuple(nodes[k] for k in below)))
        heights.append(max((heights[k] + 1 for k in below), default=0))
        assert s.bounds[heights[-1], Kind.NODE] <= node < s.bounds[heights[-1] + 1, Kind.NODE]

    own = [nested(tree, node)[1] for tree in trees for node in range(len(tree.parents))]
    assert [nodes[row] for row in s.node_of] == own
    assert [nodes[root] for root in s.links[Link.ROOT, :5]] == [
        nested(t, t.parents.index(0))[1] for t in trees
    ]
    assert len(nodes) == len(set(own))
    assert len(set(words)) == len(words)


def test_batches_keep_pairs_together_and_lose_nothing():
    rng = random.Random(0)
    trees = [random_tree(Shape.DEPENDENCY, rng.randint(1, 900), rng) for _ in range(40)]
    parts = [trees[part] for part in batches(trees, together=2)]
    assert len(parts) > 2
    assert [tree for part in parts for tree in part] == trees
    assert all(len(part) % 2 == 0 for part in parts)
