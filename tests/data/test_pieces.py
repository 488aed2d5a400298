"""The rule for splitting, and the default table."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qtl.data.demo import Demo
from qtl.data.files import Files
from qtl.data.load import load_dataset
from qtl.data.pairs import write_pairs
from qtl.data.pieces import ALWAYS_KEPT, MAX_PIECE_BYTES
from qtl.data.stsb import Stsb
from qtl.data.tree import Shape
from qtl.data.trees import Balanced
from qtl.data.typos import mistyped
from qtl.data.vectors import Pieces, Vectors
from qtl.data.vectors.piece_table import piece_table
from qtl.data.vectors.pretrained import WORDLLAMA_CHECKSUMS, read_wordllama
from qtl.data.vocabulary import UNKNOWN, PieceVocabulary, Vocabulary, make_vocabulary
from qtl.errors import QtlError

WORDLLAMA = read_wordllama()


def spelled(vocabulary, word):
    return [vocabulary.words[row - 1] for row in vocabulary.split(word)]


def plain_split(entries, word):
    """The rule as the manual states it, over characters."""
    rest, pieces = "▁" + "".join(char.lower() for char in word), []
    while rest:
        piece = max(filter(rest.startswith, entries), key=len, default="")
        pieces += [piece] if piece else [f"<0x{byte:02X}>" for byte in rest[0].encode()]
        rest = rest[len(piece) or 1 :]
    return pieces


def vector(vocabulary, table, word):
    return table[list(vocabulary.split(word))].sum(axis=0)


def cosine(a, b):
    return np.vecdot(a, b) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def own_pairs(held_out="A zebra grazes", train="A dog runs"):
    for split, text in {"train": train, "dev": held_out, "test": f"{held_out} now"}.items():
        write_pairs(f"{split}.csv", [text] * 2, [f"{text} fast", "Cats sleep"], [4, 1])
    return Files("train.csv", "dev.csv", "test.csv")


def load(source, vectors):
    return load_dataset(source, Balanced(), vectors, Shape.DEPENDENCY)


def test_the_longest_piece_wins_and_bytes_take_the_rest():
    vocabulary = PieceVocabulary([*ALWAYS_KEPT, "▁un", "▁und", "done", "one", "人"])
    assert spelled(vocabulary, "UnDone") == ["▁und", "one"]
    assert spelled(vocabulary, "人é7") == ["▁", "人", "<0xC3>", "<0xA9>", "7"]


@given(
    st.lists(st.text("▁abσς人é", min_size=1, max_size=4)),
    st.text("abABΣσς人éÉİ🙂 7", max_size=20),
)
def test_the_rule_is_the_plain_one(entries, word):
    entries = list(dict.fromkeys([*ALWAYS_KEPT, *entries]))
    assert spelled(PieceVocabulary(entries), word) == plain_split(entries, word)


@given(st.text(st.characters(exclude_categories=())))
def test_the_fewest_pieces_know_every_word(word):
    assert UNKNOWN not in PieceVocabulary(ALWAYS_KEPT).split(word)


def test_a_damaged_vocabulary_cannot_stall_the_split():
    vocabulary = PieceVocabulary(["▁", "a", "a" * (MAX_PIECE_BYTES + 1), ""])
    assert vocabulary.split("a" * 100_000 + "b") == (1, *[2] * 100_000, UNKNOWN)


def test_a_vocabulary_is_rebuilt_from_its_kind_and_words():
    for vocabulary, rows in (Vocabulary(["▁a", "b"]), (0,)), (PieceVocabulary(["▁a", "b"]), (1, 2)):
        rebuilt = make_vocabulary(vocabulary.kind, vocabulary.words)
        assert rebuilt.split("Ab") == rows
    assert Vocabulary(["a", "b"]).split("B") == (2,)
    with pytest.raises(QtlError, match="no kind of vocabulary"):
        make_vocabulary("letters", [])


def test_splitting_needs_only_the_standard_library():
    root = str(Path(__file__).parents[2])
    script = f"import sys; sys.path.append({root!r}); import qtl.data.vocabulary"
    subprocess.run([sys.executable, "-S", "-c", script], check=True)


@pytest.mark.parametrize("for_typos", [True, False])
def test_a_training_word_has_the_vector_that_wordllama_gives_it(monkeypatch, for_typos):
    if not for_typos:
        monkeypatch.setattr("qtl.data.vectors.piece_table.TYPO_RATE", 0)
    words = ["dog", "Trampoline", "skateboarder", "überall"]
    table = piece_table(WORDLLAMA, Counter(words), 32_000)
    vocabulary, matrix = PieceVocabulary(table.words), np.pad(table.matrix, ((1, 0), (0, 0)))
    for word in words:
        ids = WORDLLAMA.tokenizer.encode(word.lower(), add_special_tokens=False).ids
        ours, theirs = vector(vocabulary, matrix, word), WORDLLAMA.matrix[ids].sum(axis=0)
        assert cosine(ours, theirs) > 0.999
        assert for_typos or np.allclose(ours, theirs)


def test_the_pieces_of_a_typo_stand_in_for_its_word(monkeypatch):
    def error():
        table, random = piece_table(WORDLLAMA, Counter(["dog"]), 32_000), Random(9)
        vocabulary, matrix = PieceVocabulary(table.words), np.pad(table.matrix, ((1, 0), (0, 0)))
        words = [entry[1:] for entry in table.words[:5000] if re.fullmatch("▁[a-z]{6,}", entry)]
        right = np.array([vector(vocabulary, matrix, word) for word in words])
        wrong = np.array([vector(vocabulary, matrix, mistyped(word, random)) for word in words])
        return np.square(right - wrong).mean()

    fitted = error()
    monkeypatch.setattr("qtl.data.vectors.piece_table.TYPO_RATE", 0)
    assert fitted < 0.9 * error()


def test_kept_pieces_stand_in_for_dropped_ones():
    whole, small = (piece_table(WORDLLAMA, Counter(["dog"]), size) for size in (32_000, 2000))
    vocabulary = PieceVocabulary(small.words)
    assert list(small.words) == whole.words[:2000]
    dropped = [row for row in range(2000, 6000) if whole.words[row][0] == "▁"]

    def error(matrix):
        matrix = np.pad(matrix, ((1, 0), (0, 0)))
        sums = [vector(vocabulary, matrix, whole.words[row][1:]) for row in dropped]
        return np.square(sums - whole.matrix[dropped]).mean()

    assert error(small.matrix) < 0.8 * error(whole.matrix[:2000])


def test_a_small_table_keeps_what_the_training_text_needs():
    words = Counter({"собака": 5, "一只狗在睡觉": 5, "4111111111111111": 5, "the": 5})
    table = piece_table(WORDLLAMA, words, 300)
    vocabulary = PieceVocabulary(table.words)
    assert table.matrix.shape == (300, 256)
    assert spelled(vocabulary, "Собака") == ["▁собака"]
    assert spelled(vocabulary, "狗在睡觉") == ["▁", "狗", "在", "睡", "觉"]
    assert not [entry for entry in table.words if "41" in entry and entry not in ALWAYS_KEPT]


def test_data_without_vectors_gets_pieces_that_tell_any_texts_apart():
    data = load(own_pairs(), Vectors(width=64))
    assert (data.vocabulary.kind, data.vectors.shape[1]) == ("pieces", 64)
    assert data.digest == load(own_pairs(), Pieces(width=64)).digest
    assert not data.vectors[UNKNOWN].any()
    words = ["他在做饭", "彼は走る", "กข", "שלום", "🙂", "🙁", "2024", "1999", "pasword", "\x00"]
    vectors = np.array([vector(data.vocabulary, data.vectors, word) for word in words])
    assert (cosine(vectors[:, None], vectors) < 0.999).sum() == len(words) * (len(words) - 1)
    car, automobile, banana = (
        vector(data.vocabulary, data.vectors, word) for word in ("car", "Automobile", "banana")
    )
    assert cosine(car, automobile) > cosine(car, banana) + 0.2


def test_the_table_depends_on_the_training_text_alone():
    first = load(own_pairs(), Pieces(pieces=500))
    other = load(own_pairs(held_out="Ein Nashorn 吃草"), Pieces(pieces=500))
    assert first.vocabulary.words == other.vocabulary.words
    assert np.array_equal(first.vectors, other.vectors)
    assert "▁nashorn" in load(own_pairs(train="Ein Nashorn"), Pieces(pieces=500)).vocabulary.words


def test_pieces_replace_a_data_sets_own_vectors_and_leave_bits_and_lr_to_training():
    data = load(Demo(20, 5, 5), Pieces(pieces=400))
    assert data.vectors.shape == (401, 256)
    assert load(Demo(20, 5, 5), Pieces(pieces=400, bits=1, lr=0.1)) is data


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (lambda: Vectors(extra_words=5), "extra_words needs a file"),
        (lambda: Vectors("."), "add vectors=pieces"),
        (lambda: Pieces("train.csv"), "choose vectors=default"),
        (lambda: Pieces("."), "not a Model2Vec model"),
        (lambda: Pieces("absent"), "no such folder"),
        (lambda: Pieces(pieces=len(ALWAYS_KEPT) - 1), "vectors.pieces"),
        (lambda: Pieces(pieces=300, width=257), "only 256 wide"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(vectors, message):
    with pytest.raises(QtlError, match=message):
        load(own_pairs(), vectors())


@pytest.mark.parametrize("wrong", [0, 1])
def test_another_table_is_refused(monkeypatch, wrong):
    checksums = [*WORDLLAMA_CHECKSUMS]
    checksums[wrong] = "0" * 64
    monkeypatch.setattr("qtl.data.vectors.pretrained.WORDLLAMA_CHECKSUMS", tuple(checksums))
    with pytest.raises(QtlError, match=r"checksum.*pip install"):
        read_wordllama()


@pytest.mark.skipif(not os.environ.get("QTL_MIRROR"), reason="needs stsb/ in QTL_MIRROR")
def test_summed_pieces_rank_the_sts_benchmarks_dev_pairs():
    data = load(Stsb(), Pieces(pieces=6000, width=128))
    assert [len(split) for split in (data.train, data.dev, data.test)] == [5749, 1500, 1379]
    left, right = (
        np.array(
            [
                sum(vector(data.vocabulary, data.vectors, w) for w in data.trees[n].words)
                for n in side
            ]
        )
        for side in data.dev.pairs.T
    )
    assert np.corrcoef(cosine(left, right), data.dev.scores)[0, 1] > 0.8
