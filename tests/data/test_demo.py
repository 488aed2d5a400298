import numpy as np
import pytest

from qtl.data.demo import NOUNS, VERBS, Demo, Scene, relatedness
from qtl.data.load import load_dataset
from qtl.data.tree import Shape
from qtl.data.trees import Given, tokenize
from qtl.data.vectors import Vectors
from qtl.data.vocabulary import UNKNOWN
from qtl.errors import QtlError


@pytest.mark.parametrize("shape", Shape)
def test_every_sentence_has_its_tree_and_vectors(shape):
    data = load_dataset(Demo(), Given(), Vectors(), shape)
    assert (len(data.train), len(data.dev), len(data.test)) == (400, 100, 200)
    assert "synthetic" in data.trees_origin["source"]
    for text, tree in zip(data.texts, data.trees, strict=True):
        assert list(tree.words) == tokenize(text)
        assert len(tree.parents) == shape.nodes(len(tree.words))
        assert UNKNOWN not in data.vocabulary.rows(tree.words)
    pairs = np.concatenate([data.train.pairs, data.dev.pairs, data.test.pairs])
    assert len({frozenset(pair) for pair in pairs}) == 700


def test_the_seed_decides_the_data():
    first, again, other = (Demo(20, 5, 5, seed=seed).corpus().train.left for seed in (0, 0, 1))
    assert first == again != other


def test_scores_depend_on_meaning_and_on_word_order():
    man, woman, _, dog, cat, _ = NOUNS
    scene = Scene(man, None, VERBS[0], dog, negated=False)
    changes = [{}, {"agent": woman}, {"agent": cat}, {"agent": dog, "other": man}]
    same, related, unrelated, swapped = (relatedness(scene, scene._replace(**c)) for c in changes)
    assert pytest.approx(5) == same > related > unrelated > swapped


def test_a_vector_file_replaces_the_demos_own(tmp_path):
    (tmp_path / "v.txt").write_text("is 1 2\nthe 3 4\n")
    data = load_dataset(Demo(20, 5, 5), Given(), Vectors(tmp_path / "v.txt"), Shape.BINARY)
    assert data.vectors.tolist() == [[0, 0], [1, 2], [3, 4]]


@pytest.mark.parametrize("key", ["train_pairs", "dev_pairs", "test_pairs", "width"])
def test_meaningless_sizes_are_refused(key):
    with pytest.raises(QtlError, match=f"data.{key}"):
        Demo(**{key: 0})
