import os
from dataclasses import dataclass
from zipfile import ZipFile

import pytest

from qtl.data import sst
from qtl.data.dataset import NO_LABEL
from qtl.data.download import Download
from qtl.data.load import load_dataset
from qtl.data.sst import Sst, Sst2
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Balanced, Given
from qtl.data.vectors import Pieces
from qtl.errors import QtlError

TREES = {
    "train": "(4 (3 (2 -LRB-) (3 fine)) (1 (0 2\u00a01\\/2) (2 stars)))\n(2 so)\n(0 (1 a) (2 b))\n",
    "dev": "(1 (1 dull) (0 film))\n(2 (2 a) (2 film))\n",
    "test": "(3 (4 a) (4 b))\n",
}


@pytest.fixture
def small(tmp_path, monkeypatch):
    with ZipFile(sst.ARCHIVE, "w") as archive:
        for split, trees in TREES.items():
            archive.writestr(f"trees/{split}.txt", trees)
    monkeypatch.setattr(Download, "fetch", lambda _: tmp_path)


@dataclass(frozen=True)
class Small(Sst):
    """Another class, so that the real data set is not taken for it in the cache."""


@dataclass(frozen=True)
class Small2(Sst2):
    pass


def load(source, shape=Shape.BINARY, trees=None):
    return load_dataset(source, trees or source.default_trees, Pieces(pieces=300), shape)


def test_each_node_has_its_label(small):
    data = load(Small())
    assert data.trees[0] == Tree(["(", "fine", "2\u00a01/2", "stars"], [5, 5, 6, 6, 7, 7, 0])
    assert data.node_labels[:2] == ((2, 3, 0, 2, 3, 1, 4), (2,))
    assert (data.train.pairs.tolist(), data.train.scores.tolist()) == ([[0], [1], [2]], [4, 2, 0])
    assert (data.labels[0], data.score_range) == ("very negative", (0, 4))


def test_no_dev_or_test_label_is_among_the_nodes(small):
    data = load(Small())
    assert data.node_labels[data.dev.pairs[0, 0]] == (NO_LABEL,) * 3
    assert data.node_labels[data.test.pairs[0, 0]] == (1, 2, 0)  # also a training sentence
    assert data.test.scores.tolist() == [3]


def test_two_classes_leave_the_neutral_out(small):
    data = load(Small2())
    assert (data.train.ids, data.dev.ids, data.train.scores.tolist()) == (
        ("1", "3"),
        ("1",),
        [1, 0],
    )
    assert data.node_labels[0] == (NO_LABEL, 1, 0, NO_LABEL, 1, 0, 1)


def test_other_trees_have_no_node_labels(small):
    for data in (load(Small(), Shape.DEPENDENCY), load(Small(), trees=Balanced())):
        assert (data.trees_origin["kind"], data.node_labels) == ("balanced", None)
    with pytest.raises(QtlError, match="data=sst has no dependency trees"):
        load(Small(), Shape.DEPENDENCY, Given())


@pytest.mark.skipif(not os.environ.get("QTL_MIRROR"), reason="needs sst/ in QTL_MIRROR")
def test_the_real_treebank():
    data, binary = load(Sst()), Sst2().corpus()
    assert [len(split) for split in (data.train, data.dev, data.test)] == [8544, 1101, 2210]
    assert [len(split) for split in (binary.train, binary.dev, binary.test)] == [6920, 872, 1821]
    sentences = data.train.pairs[:, 0]
    assert sum(len(data.node_labels[number]) for number in sentences) == 318_582
    roots = [data.node_labels[n][data.trees[n].parents.index(0)] for n in sentences]
    assert roots == data.train.scores.tolist()
