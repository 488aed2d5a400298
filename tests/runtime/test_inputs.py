"""Dicts and data frames are read as meant, or refused."""

import numpy as np
import pandas as pd
import pytest

from qtl import QtlError, Tree
from qtl.runtime.inputs import sentences_of

LEFT, RIGHT = ["a dog", "a man"], ["a cat", "a boy"]
FRAME = pd.DataFrame({"id": ["p", "q"], "Sentence_B": RIGHT, "Sentence_A": LEFT}, index=[7, 3])
UNUSUAL = pd.DataFrame({"query": LEFT, "faq": RIGHT})


@pytest.mark.parametrize(
    "pairs",
    [
        zip(LEFT, RIGHT, strict=True),
        np.array([LEFT, RIGHT]).T,
        FRAME.assign(score=1),
        FRAME.to_dict("records"),
        FRAME.to_dict("list"),
        UNUSUAL,
        UNUSUAL.assign(id=["p", "q"]).to_dict("records"),
        UNUSUAL.itertuples(index=False),
        pd.DataFrame(UNUSUAL.to_numpy()),
    ],
)
def test_pairs(pairs):
    assert sentences_of(pairs, 2) == ["a dog", "a cat", "a man", "a boy"]


@pytest.mark.parametrize(
    "sentences",
    [
        iter(LEFT),
        FRAME["Sentence_A"],
        FRAME[["Sentence_A"]],
        pd.DataFrame({"label": RIGHT, "text": LEFT}),
        [{"text": text, "label": "x"} for text in LEFT],
        [(text,) for text in LEFT],
    ],
)
def test_single_sentences(sentences):
    assert sentences_of(sentences, 1) == LEFT


@pytest.mark.parametrize(
    ("examples", "size"),
    [
        (FRAME, 1),
        (UNUSUAL.assign(answer=RIGHT), 2),
        (pd.concat([UNUSUAL["faq"]] * 2, axis=1), 2),
        (UNUSUAL.to_dict(), 2),  # whose columns are dicts, by index
        ([{"id": "p", "text": "a dog"}], 2),
        ({"sentence1": "ab", "sentence2": "cd"}, 2),
        ({"sentence1": LEFT, "sentence2": RIGHT[:1]}, 2),
        ({"p": "a dog"}, 1),
        ([{"a dog", "a cat"}], 2),
        (["ab"], 2),
        ([7], 2),
        (None, 2),
        ("a dog", 1),
        (Tree(["dog"], [0]), 1),
    ],
)
def test_what_is_unclear_is_refused(examples, size):
    with pytest.raises(QtlError, match="pass a list of"):
        sentences_of(examples, size)
