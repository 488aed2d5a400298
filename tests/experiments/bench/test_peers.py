"""A comparison is fair only if the peers compute the same thing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from experiments.bench import floor
from experiments.bench.peers.base import start_weights
from experiments.bench.workloads import Workload
from qtl.data.demo import Demo
from qtl.data.tree import Shape, Tree
from qtl.data.vocabulary import Vocabulary
from tests.data.trees.nested import nested

H = 6


def demo(shape):
    source = Demo(train_pairs=100)
    train, find = source.corpus().train, source.given_trees(shape).find
    pairs = [(find(left), find(right)) for left, right in zip(train.left, train.right, strict=True)]
    pairs[0] = (Tree(["dog"], [0]), pairs[0][1])
    return Workload(shape, pairs, train.scores, source.own_vectors(), hidden=H, batch_size=10)


def plain_scores(work):
    w = start_weights(work)
    vocabulary = Vocabulary(work.vectors.words)

    def wx(word):
        return w["W"] @ work.vectors.matrix[vocabulary.rows([word])[0] - 1]

    def childsum(tree):
        word, *below = (tree,) if isinstance(tree, str) else tree
        children = [*map(childsum, below)]
        i, o, u, _ = np.split(wx(word) + w["U"] @ sum((h for h, _ in children), np.zeros(H)), 4)
        c = expit(i) * np.tanh(u) + sum(expit(wx(word) + w["U"] @ h)[-H:] * c for h, c in children)
        return expit(o) * np.tanh(c), c

    def binary(tree):
        if isinstance(tree, str):
            c, o = np.split(wx(tree), 2)
        else:
            (h_left, c_left), (h_right, c_right) = map(binary, tree)
            i, o, u, f_left, f_right = np.split(w["U"] @ np.concatenate([h_left, h_right]), 5)
            c = expit(i) * np.tanh(u) + expit(f_left) * c_left + expit(f_right) * c_right
        return expit(o) * np.tanh(c), c

    cell = {Shape.DEPENDENCY: childsum, Shape.BINARY: binary}[work.shape]
    for pair in work.pairs:
        a, b = (cell(nested(tree))[0] for tree in pair)
        hidden = expit(w["hidden"] @ np.concatenate([a * b, abs(a - b)]))
        yield softmax(w["output"] @ hidden) @ np.arange(1, 6)


def dynet(work, share=False):
    return pytest.importorskip("experiments.bench.peers.dynet").DyNet(work, share)


def dynet_sharing(work):
    return dynet(work, share=True)


def treelstm(work):
    return pytest.importorskip("experiments.bench.peers.treelstm").PytorchTreeLstm(work)


def scores(peer):
    return peer.score([tree for pair in peer.prepared() for tree in pair])


@pytest.mark.parametrize(
    ("build", "shape"),
    [(treelstm, Shape.DEPENDENCY), *((b, s) for b in (dynet, dynet_sharing) for s in Shape)],
)
def test_a_peer_states_the_cell_and_head(build, shape):
    work = demo(shape)
    assert scores(build(work)) == pytest.approx([*plain_scores(work)], abs=1e-5)


def test_the_peers_train_alike(monkeypatch):
    work = demo(Shape.DEPENDENCY)
    ours = dynet_sharing(work)
    monkeypatch.setattr("experiments.bench.peers.base.WEIGHT_DECAY", 0)  # the one difference
    theirs = treelstm(work)
    before = scores(theirs)
    assert ours.time_epoch().loss == pytest.approx(theirs.time_epoch().loss, rel=1e-3)
    assert scores(ours) == pytest.approx(scores(theirs), abs=0.002)
    assert abs(scores(theirs) - before).mean() > 0.05


@pytest.mark.parametrize(
    ("shape", "parents", "multiply_adds"),
    [
        (Shape.DEPENDENCY, [0, 1, 1], 2 * 2 * (4 * H * 24) + 3 * 1 * (4 * H * H)),
        (Shape.BINARY, [5, 4, 4, 5, 0], 2 * 2 * (2 * H * 24) + 3 * 2 * (10 * H * H)),
        (Shape.BINARY, [4, 4, 5, 5, 0], 2 * 2 * (2 * H * 24) + 3 * 3 * (5 * H * H)),
    ],
)
def test_the_floor_counts_each_distinct_word_and_subtree_once(shape, parents, multiply_adds):
    tree = Tree(["man", "dog", "dog"], parents)
    assert floor.operations(replace(demo(shape), pairs=[(tree, tree)] * 3)) == 2 * multiply_adds
