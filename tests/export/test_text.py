"""C splits text, looks words up and refuses them exactly as Python does."""

import random
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments.devices.host import Library
from qtl.data.pieces import ALWAYS_KEPT, lower
from qtl.data.trees import Balanced, tokenize
from qtl.exporting.c import CModel, Options
from qtl.runtime.model import LoadedModel
from tests.export.models import ASSIGNED, TEXTS, awkward_text, untrained, with_words
from tests.parts import small

EMPTY, TOO_LONG, BAD_UTF8, UNKNOWN_WORDS = 1, 2, 3, 6
RNG = random.Random(0)
CORPUS = [awkward_text(RNG) for _ in range(3000)]
CASED = [char for char in ASSIGNED if char != char.lower() or char != char.casefold()]


def compiled(words, kind, folder):
    """A bag of words, whose vector shows which entries were found."""
    contents = with_words(untrained(small("bag", None, trees=Balanced())), words, kind)
    driver = Path(__file__).with_name("words.c")
    return Library(CModel(contents, Options()), folder, driver, "-O1"), LoadedModel(contents)


@pytest.fixture(scope="module")
def pieces(tmp_path_factory):
    words = [f"▁{lower(word)}" for text in CORPUS[:500] for word in tokenize(text)]
    parts = {word[RNG.randrange(2) : RNG.randint(2, 30)] for word in words}
    long = ["▁" + "x" * size for size in (11, 12, 13, 30, 61, 62)]
    entries = [*ALWAYS_KEPT, *sorted(parts), *long]
    return compiled(entries, "pieces", tmp_path_factory.mktemp("pieces"))


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    words = [word for text in CORPUS[:2500] for word in tokenize(text)]
    known = sorted({RNG.choice([word, word.lower()]) for word in words})
    known += [*"ßςσ", "SS", "ας", "α'ς", "ασ", "ασα", "ασ'α", "x" * 300]
    return compiled(known, "words", tmp_path_factory.mktemp("closed"))


def words_of(library, text):
    out = np.zeros(2048, "<u4")
    length = library.c.words_of(library.work, text.encode(), out.ctypes)
    return out[:length].tobytes().decode("utf-32-le").split("\0")[:-1]


@settings(max_examples=300)
@given(TEXTS)
def test_any_text_has_the_same_words(pieces, text):
    assert words_of(pieces[0], text) == tokenize(text)


def test_so_have_awkward_texts_and_every_character(pieces):
    texts = [awkward_text(RNG) for _ in range(20_000)]
    for start in range(0, len(ASSIGNED), 10):
        texts.append(" ".join(f"1,{char}a" for char in ASSIGNED[start : start + 10]))
    apart = {unicodedata.normalize("NFD", char) for char in ASSIGNED}
    texts += [f"{parts} {parts}\u0323 {parts[::-1]}" for parts in apart if len(parts) > 1]
    assert [text for text in texts if words_of(pieces[0], text) != tokenize(text)] == []


def test_words_have_the_same_pieces(pieces):
    library, model = pieces
    texts = [*filter(tokenize, CORPUS), *CASED, *("x" * size for size in range(1, 130))]
    vectors = [library.embed(text)[1] for text in texts]
    np.testing.assert_allclose(vectors, model.embed(texts), atol=1e-4)


def test_a_closed_vocabulary_answers_and_refuses_alike(closed):
    library, model = closed
    texts = [*filter(tokenize, CORPUS), "ΑΣ", "Α'Σ", "ΑΣΑ", "ΑΣ'Α", "Σ", "X" * 300, "x" * 299]
    pairs = [(text, text) for text in texts]
    endings = "zzz", "ZZZ", "yyy", "zzz!", "zzß", "zzSS", "ß", "SS", "ς", "σ", ""
    pairs += [(f"dog is dog {a} {c}", f"Dog is dog {b} {d}")
              for a in endings for b in endings for c, d in [("", ""), ("yy", "xx")]]  # fmt: skip
    codes, scores = zip(*(library.answer(*pair) for pair in pairs), strict=True)
    np.testing.assert_allclose(np.ravel(scores), model.score_many(pairs), atol=1e-5)
    assert set(codes) == {0, UNKNOWN_WORDS}
    assert 0.02 < codes.count(UNKNOWN_WORDS) / len(codes) < 0.5


@given(
    st.lists(st.sampled_from(b"a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xed\xf0\xf4\xf5"), max_size=5)
)
@settings(max_examples=500)
def test_only_utf8_is_read(pieces, some):
    text = bytes([97, *some])
    valid = text.decode(errors="replace").encode() == text
    assert pieces[0].embed(text)[0] == (0 if valid else BAD_UTF8)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", EMPTY),
        (" \u200b\ufeff\n", EMPTY),
        ("a " * 64, 0),
        ("a " * 64 + ".", TOO_LONG),
        ("a" * 1000 + " " * 24, 0),
        ("a" * 1000 + " " * 25, TOO_LONG),
        ("語" * 340, 0),
        ("語" * 341, TOO_LONG),
        (b"\xed\xa0\x80", BAD_UTF8),
    ],
    ids=range(9),
)
def test_the_limits(pieces, text, code):
    found, score = pieces[0].answer("a dog", text)
    assert (found, np.isnan(score).all()) == (code, code != 0)
