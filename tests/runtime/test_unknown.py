"""A closed vocabulary gives no answer for text that it cannot read."""

import numpy as np
import pandas as pd
import pytest

import qtl
from qtl import QtlError
from qtl.data.trees import Chain
from tests.parts import small

KNOWN = "a man is behind a dog"
RESET, CANCEL = "How do I reset my password?", "How do I cancel my subscription?"
QUARTER, ONLY = "over a quarter", "differ only in"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return qtl.train(small(trees=Chain())).save(tmp_path_factory.mktemp("model"))


@pytest.fixture
def model(file):
    return qtl.load(file)


@pytest.mark.parametrize(
    ("a", "b", "cause"),
    [
        (RESET, CANCEL, QUARTER),
        (RESET, RESET, QUARTER),
        (KNOWN, "a quokka is", QUARTER),
        (KNOWN, "a quokka is . . . . .", QUARTER),
        (KNOWN, "a dog 👍", QUARTER),
        (KNOWN, "¿¡", QUARTER),
        ("a man is behind a quokka", "A man is behind a wombat!", ONLY),
        (KNOWN, f"{KNOWN} quietly", ONLY),
        (KNOWN, "a quokka is behind", None),
        (KNOWN, f"«{KNOWN}»?!", None),
        ("a man is behind a quokka", "a man is behind a Quokka", None),
        ("a man is behind a quokka", "a dog is behind a wombat", None),
    ],
)
def test_which_pairs_get_a_score(model, file, caplog, a, b, cause):
    as_zeros = qtl.load(file, unknown="zeros").score(a, b)
    assert model.score(a, b, unknown="zeros") == as_zeros
    pairs = [(KNOWN, KNOWN)] * 500 + [(a, b), (b, a)]  # past the first batch
    scores, causes = model.score_many(pairs), model.unreadable(pairs)
    assert list(np.flatnonzero(np.isnan(scores))) == list(causes) == ([500, 501] if cause else [])
    assert model.score_many(pairs, unknown="zeros")[500] == pytest.approx(as_zeros)
    if cause:
        assert cause in causes[500] and cause in caplog.text
        with pytest.raises(QtlError, match=cause):
            model.score(a, b)
    else:
        assert model.score(a, b) == as_zeros


def test_embed_names_the_sentence_that_it_cannot_read(model):
    with pytest.raises(QtlError, match=f"item 1 .*{QUARTER}"):
        model.embed([KNOWN, RESET])
    assert np.isfinite(model.embed([KNOWN, RESET], unknown="zeros")).all()


def test_a_mistyped_policy_is_refused_whatever_the_text(model, file):
    for call in (lambda: qtl.load(file, unknown="0"), lambda: model.embed([KNOWN], unknown="0")):
        with pytest.raises(QtlError, match='"refuse" or "zeros"'):
            call()


def test_counts_are_logged_once_and_words_never(model, caplog):
    card = f"{KNOWN} 4111111111111111"
    model.score(card, "a dog")
    model.score_many([(card, "a dog")])
    assert len(caplog.messages) == 1 and "zeros: 1." in caplog.text
    model.score_many([(card, KNOWN)])
    with pytest.raises(QtlError) as error:
        model.score(card, KNOWN)
    assert "4111" not in caplog.text + str(error.value)
    assert model.unknown_words([card, KNOWN]) == ["4111111111111111"]


def test_the_calls_read_a_data_frame_by_its_rows(model):
    frame = pd.DataFrame({"sentence1": [KNOWN, "a dog", "a man"], "sentence2": "a dog"})
    expected = [model.score(text, "a dog") for text in frame["sentence1"]]
    np.testing.assert_allclose(model.score_many(frame), expected, atol=1e-6)
    np.testing.assert_array_equal(model.embed(frame[["sentence1"]])[0], model.embed([KNOWN])[0])
