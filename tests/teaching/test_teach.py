"""Extra pairs, and that nothing of the dev and test splits reaches them."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import qtl
from qtl import QtlError
from qtl.data.demo import Demo
from qtl.data.files import Files
from qtl.data.pairs import read_pairs, write_pairs
from qtl.data.trees import Balanced
from qtl.data.vectors import Vectors
from qtl.teach import main
from qtl.teaching.candidates import candidates
from qtl.teaching.encoder import Encoder
from qtl.teaching.teachers import Ensemble, teach
from tests.parts import small

DEMO = small(data=Demo()).dataset()
SENTENCES = DEMO.texts[:30]


def own_data(folder, flip=False):
    """As in SICK, the splits share their sentences. Here dev and test also respell some."""
    rng = np.random.default_rng(0)
    chain = list(pairwise(SENTENCES))
    others = [(a, b) for i, a in enumerate(SENTENCES) for b in SENTENCES[i + 2 :]]
    others = [others[place] for place in rng.permutation(len(others))]
    dev = [(b, a.upper()) for a, b in others[:100]]
    test = [*others[100:200], ("a sentence of the test split", SENTENCES[0])]
    for name, pairs in {"train": chain, "dev": dev, "test": test}.items():
        scores = rng.uniform(0, 1, len(pairs))
        scores = 1 - scores if flip and name != "train" else scores
        write_pairs(folder / f"{name}.csv", *zip(*pairs, strict=True), scores)
    rows = zip(DEMO.vocabulary.words, DEMO.vectors[1:], strict=True)
    (folder / "vectors.txt").write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in rows))
    files = Files(*(folder / f"{name}.csv" for name in ("train", "dev", "test")))
    choices = {"trees": Balanced(), "vectors": Vectors(folder / "vectors.txt")}
    return small(data=files, recipe={"epochs": 4, "lr": 0.1}, **choices)


def unordered(file):
    return [frozenset(map(str.lower, pair)) for pair in zip(file.left, file.right, strict=True)]


def tiny_encoder(folder, card=""):
    """A real BERT of one small layer, with random weights."""
    transformers = pytest.importorskip("transformers")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *DEMO.vocabulary.words]
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(words), intermediate_size=16, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    transformers.BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(folder)
    if card:
        (folder / "README.md").write_text(card)
    return str(folder)


def test_extra_pairs_are_of_training_sentences_and_in_no_split(tmp_path):
    teach(own_data(tmp_path), [Ensemble(1)], tmp_path / "extra.tsv", 5000)
    extra = read_pairs(tmp_path / "extra.tsv")
    splits = [unordered(read_pairs(f"{name}.csv")) for name in ("train", "dev", "test")]
    assert {*extra.left, *extra.right} <= set(SENTENCES)
    assert set(unordered(extra)).isdisjoint(pair for split in splits for pair in split)
    assert len(set(unordered(extra))) == len(extra) == 30 * 29 // 2 - 29 - 200


@pytest.mark.parametrize("kind", ["ensemble", "encoder"])
def test_dev_and_test_scores_change_nothing(tmp_path, monkeypatch, kind):
    teacher = Ensemble(2) if kind == "ensemble" else Encoder(tiny_encoder(tmp_path / "bert"))
    for flip in (False, True):
        monkeypatch.setenv("QTL_CACHE", str(tmp_path / f"cache-{flip}"))
        teach(own_data(tmp_path, flip), [teacher], tmp_path / f"{flip}.tsv", 50)
    assert Path("False.tsv").read_text() == Path("True.tsv").read_text()
    assert np.ptp(read_pairs("True.tsv").scores) > 0


def test_an_encoder_learns_its_training_pairs(tmp_path):
    settings, encoder = own_data(tmp_path), Encoder(tiny_encoder(tmp_path / "bert"), 250, 2e-3)
    train = settings.dataset().train
    assert np.corrcoef(encoder.scores(settings, train.pairs), train.scores)[0, 1] > 0.8


def test_an_encoder_trained_on_sick_is_refused(tmp_path):
    encoder = Encoder(
        tiny_encoder(tmp_path / "bert", card="---\ndatasets:\n- mteb/sickr-sts\n---\n")
    )
    with pytest.raises(QtlError, match="was trained on SICK"):
        teach(own_data(tmp_path), [encoder], tmp_path / "extra.tsv", 50)


def test_most_candidates_share_more_words_than_chance():
    def overlap(pairs):
        words = [[set(DEMO.trees[sentence].words) for sentence in pair] for pair in pairs]
        return np.mean([len(a & b) / len(a | b) for a, b in words])

    pairs = candidates(DEMO, 1000, seed=0)
    assert len(pairs) == 1000
    assert overlap(pairs[:850]) > 1.5 * overlap(pairs[850:])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda test: (test.right[0], test.left[0], 0.5), "is also a dev or test pair"),
        (lambda test: (test.left[-1], SENTENCES[5], 0.5), "not in the training split"),
        (lambda test: (SENTENCES[0], SENTENCES[1], 4.0), "score outside 0 to 1"),
    ],
)
def test_training_refuses_a_file_that_leaks(tmp_path, source, message):
    settings = own_data(tmp_path)
    rows = (SENTENCES[0], SENTENCES[1], 0.1), source(read_pairs("test.csv"))
    write_pairs("extra.tsv", *zip(*rows, strict=True))
    recipe = replace(settings.recipe, extra_pairs=tmp_path / "extra.tsv", extra_per_epoch=9)
    with pytest.raises(QtlError, match=f"extra.tsv, line 3: .*{message}"):
        replace(settings, recipe=recipe).inputs_digest()


def test_a_student_follows_its_teacher():
    main(["data=demo", "model.hidden=32", "recipe=standard", "--ensemble", "1", "--pairs", "2000"])
    alone = small(data=Demo(), recipe={"epochs": 2})
    recipe = replace(alone.recipe, extra_pairs="taught/pairs.tsv", extra_per_epoch=2000)
    taught = replace(alone, recipe=recipe)
    assert taught.inputs_digest() != alone.inputs_digest()
    assert qtl.train(taught).metrics["test_mse"] < 0.8 * qtl.train(alone).metrics["test_mse"]


def test_the_output_never_replaces_an_input(tmp_path):
    with pytest.raises(QtlError, match="is an input"):
        teach(own_data(tmp_path), [Ensemble(1)], Path("train.csv"), 50)
