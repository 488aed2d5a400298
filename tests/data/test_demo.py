import numpy as np
import pytest

from qtl.data.dataset import NO_LABEL
from qtl.data.demo import NOUNS, SENTIMENTS, TASKS, VERBS, Demo, Scene, relatedness, sentiment
from qtl.data.load import load_dataset
from qtl.data.source import BUILT_IN_NAMES
from qtl.data.tree import Shape
from qtl.data.trees import Balanced, Given, tokenize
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


@pytest.mark.parametrize("key", ["train_pairs", "dev_pairs", "test_pairs", "width", "task"])
def test_meaningless_sizes_are_refused(key):
    with pytest.raises(QtlError, match=f"data.{key}"):
        Demo(**{key: 0})


def test_the_digest_is_the_one_that_recorded_runs_have():
    digest = load_dataset(Demo(), Given(), Vectors(), Shape.BINARY).digest
    assert digest.startswith("32dd9f6c286c949e")


@pytest.mark.parametrize(
    ("task", "sentences"), {"duplicates": 2, "entailment": 2, "sentiment": 1}.items()
)
def test_every_split_has_every_label(task, sentences):
    data = load_dataset(Demo(task=task), Given(), Vectors(), Shape.DEPENDENCY)
    assert data.name == f"demo_{task}" in BUILT_IN_NAMES
    assert (data.labels, data.score_range) == (TASKS[task].labels, (0, len(data.labels) - 1))
    assert data.node_labels is None
    for split in (data.train, data.dev, data.test):
        assert split.pairs.shape == (len(split), sentences)
        assert set(split.scores) == set(range(len(data.labels)))


def test_a_contradiction_has_not_on_one_side():
    train = Demo(task="entailment").corpus().train
    for (a, b), label in zip(train.examples, train.labels, strict=True):
        if label != "neutral":
            assert ((" not " in a) != (" not " in b)) == (label == "contradiction")


def test_phrases_have_sentiments_and_only_training_sees_them():
    phrases = ["happy", "is not running", "weary dog is not napping", "the cat"]
    labels = [SENTIMENTS[sentiment(phrase.split())] for phrase in phrases]
    assert labels == ["positive", "negative", "neutral", "neutral"]
    demo = Demo(50, 5, 5, task="sentiment")
    data = load_dataset(demo, Given(), Vectors(), Shape.BINARY)
    for (number,), label in zip(data.train.pairs, data.train.scores, strict=True):
        tree, nodes = data.trees[number], data.node_labels[number]
        assert nodes[: len(tree.words)] == tuple(sentiment([word]) for word in tree.words)
        assert nodes[tree.parents.index(0)] == label
    held_out = [*data.dev.pairs.flat, *data.test.pairs.flat]
    assert {label for number in held_out for label in data.node_labels[number]} == {NO_LABEL}
    assert load_dataset(demo, Balanced(), Vectors(), Shape.BINARY).node_labels is None


def test_more_sentences_than_the_grammar_has_are_refused():
    with pytest.raises(QtlError, match="at most 100,000"):
        Demo(100_000, 100_000, 100_000, task="sentiment")
