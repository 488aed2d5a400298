"""A comparison is fair only if the peers compute the same thing."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit, log_softmax, softmax

import qtl
from experiments.bench import floor
from experiments.bench.peers.base import start_weights
from experiments.bench.peers.gru import BatchedGru
from experiments.bench.workloads import STUDY_CELLS, Workload
from qtl.data.demo import Demo
from qtl.data.tree import Tree
from qtl.data.vocabulary import Vocabulary
from qtl.nn.cells import CELLS
from tests.data.trees.nested import nested

H = 6


def demo(cell):
    source = Demo(train_pairs=100)
    train, find = source.corpus().train, source.given_trees(CELLS[cell].shape).find
    pairs = [(find(left), find(right)) for left, right in zip(train.left, train.right, strict=True)]
    pairs[0] = (Tree(["dog"], [0]), pairs[0][1])
    return Workload(cell, pairs, train.scores, source.own_vectors(), hidden=H, batch_size=10)


def plain_cell(work):
    """From a nested tree to its root's states."""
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

    def gru(tree):
        word, *below = (tree,) if isinstance(tree, str) else tree
        children = [gru(child)[0] for child in below]
        (x_z, x_r, x_u), (U_z, U_r, U_u) = np.split(wx(word), 3), np.split(w["U"], 3)
        s = sum(children, np.zeros(H))
        u = np.tanh(x_u + U_u @ sum((expit(x_r + U_r @ h) * h for h in children), np.zeros(H)))
        z = expit(x_z + U_z @ s)
        return (z * s + (1 - z) * u,)

    return {"childsum": childsum, "binary": binary, "gru": gru}[work.cell]


def plain_scores(work):
    w, cell = start_weights(work), plain_cell(work)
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
    ("build", "cell"),
    [
        (treelstm, "childsum"),
        (BatchedGru, "gru"),
        *((build, cell) for build in (dynet, dynet_sharing) for cell in STUDY_CELLS),
    ],
)
def test_a_peer_states_the_cell_and_head(build, cell):
    work = demo(cell)
    assert scores(build(work)) == pytest.approx([*plain_scores(work)], abs=1e-5)


def test_the_torch_gru_is_qtls():
    work = demo("gru")
    settings = qtl.Settings(qtl.Model("gru", H), recipe=qtl.Recipe(epochs=1), data=work)
    network, peer = qtl.train(settings).network, BatchedGru(work)
    learned = {f"{n}.weight": getattr(network.cell, n).weight for n in ("W", "U_z", "U_r", "U_u")}
    learned["W.bias"] = network.cell.bias
    peer.cell.load_state_dict({name: each.flatten(0, 1) for name, each in learned.items()})
    theirs = peer.roots([tree for pair in peer.prepared() for tree in pair])
    ours = network([tree for pair in work.pairs for tree in pair], ("sentence",))["sentence"]
    torch.testing.assert_close(theirs, ours)


@pytest.mark.parametrize("build", [dynet, dynet_sharing])
def test_dynet_puts_a_loss_on_every_node(build):
    first = Tree(["man", "dog", "dog"], [5, 4, 4, 5, 0])
    second = Tree(["dog", "dog", "man"], [4, 4, 5, 5, 0])
    labels = {first: (0, 1, 1, 3, 4), second: (1, 1, 0, 3, 2)}
    both = ("dog", "dog")
    phrases = "man", *both, both, ("man", both), *both, "man", both, (both, "man")
    work = replace(demo("binary"), pairs=[(first,), (second,)], node_labels=labels)
    cell, output = plain_cell(work), start_weights(work)["output"]
    losses = [
        -log_softmax(output @ cell(phrase)[0])[label]
        for phrase, label in zip(phrases, labels[first] + labels[second], strict=True)
    ]
    peer = build(work)
    assert peer.time_epoch().loss == pytest.approx(np.mean(losses), abs=1e-5)  # one step
    assert peer.time_epoch().loss < np.mean(losses) - 0.01


def test_the_peers_train_alike(monkeypatch):
    work = demo("childsum")
    ours = dynet_sharing(work)
    monkeypatch.setattr("experiments.bench.peers.base.WEIGHT_DECAY", 0)  # the one difference
    theirs = treelstm(work)
    before = scores(theirs)
    assert ours.time_epoch().loss == pytest.approx(theirs.time_epoch().loss, rel=1e-3)
    assert scores(ours) == pytest.approx(scores(theirs), abs=0.002)
    assert abs(scores(theirs) - before).mean() > 0.05


@pytest.mark.parametrize(
    ("cell", "parents", "multiply_adds"),
    [
        ("childsum", [0, 1, 1], 2 * 2 * (4 * H * 24) + 3 * 1 * (4 * H * H)),
        ("binary", [5, 4, 4, 5, 0], 2 * 2 * (2 * H * 24) + 3 * 2 * (10 * H * H)),
        ("binary", [4, 4, 5, 5, 0], 2 * 2 * (2 * H * 24) + 3 * 3 * (5 * H * H)),
    ],
)
def test_the_floor_counts_each_distinct_word_and_subtree_once(cell, parents, multiply_adds):
    tree = Tree(["man", "dog", "dog"], parents)
    assert floor.operations(replace(demo(cell), pairs=[(tree, tree)] * 3)) == 2 * multiply_adds
