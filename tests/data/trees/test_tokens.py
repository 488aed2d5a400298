import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qtl.data.trees import tokenize
from qtl.data.trees.tokens import plain


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("A young, topless man's dog isn't here.", "A young , topless man 's dog is n't here ."),
        ("I can't, WON'T and cannot", "I ca n't , WO N'T and can not"),
        ("“He’d’ve” gone…", "\" He 'd 've \" gone ..."),
        ("the dogs' 'bones' at five o'clock", "the dogs ' ' bones ' at five o'clock"),
        ("a t-shirt--and/or (AT&T)?!", "a t-shirt -- and/or ( AT&T ) ? !"),
        ("$1,000.50 (5%) at 3:30, a,b", "$ 1,000.50 ( 5 % ) at 3:30 , a , b"),
        ("Mr. Li of the U.S. left at 5 p.m.", "Mr. Li of the U.S. left at 5 p.m."),
        ("See https://a.org/b?c=1, or a@b.org.", "See https://a.org/b?c=1 , or a@b.org ."),
        ("it is n't the man 's", "it is n't the man 's"),
        ("\ufeff one\u00a0two\tthr\u00adee\r\n", "one two three"),
        ("¿Un cafe\u0301?", "¿ Un café ?"),
        ("Кошка спит, да.", "Кошка спит , да ."),
        ("यह हिन्दी है।", "यह हिन्दी है ।"),
        ("தமிழ், 한국어.", "தமிழ் , 한국어 ."),
        ("مَرْحَبًا، می\u200cخواهم؟", "مَرْحَبًا ، می\u200cخواهم ؟"),
        ("love❤\ufe0f", "love ❤"),
    ],
)
def test_words(text, words):
    assert tokenize(text) == words.split(" ")


@given(st.text() | st.text("ant's.,-/1 é\u0301ि’"))
def test_no_character_is_lost_and_no_word_is_blank(text):
    words = tokenize(text)
    assert "".join(words) == "".join(plain(text).split())
    assert all(word.split() == [word] for word in words)


@pytest.mark.skipif("QTL_MIRROR" not in os.environ, reason="needs real SICK")
@pytest.mark.parametrize(
    ("name", "split"), [("train", "train"), ("trial", "dev"), ("test_annotated", "test")]
)
def test_sick_is_split_exactly_as_its_reference_tokens(name, split):
    sick = Path(os.environ["QTL_MIRROR"], "sick")
    rows = [row.split("\t") for row in (sick / f"SICK_{name}.txt").read_text().splitlines()[1:]]
    for column, side in enumerate("ab", start=1):
        reference = (sick / split / f"{side}.toks").read_text().splitlines()
        assert [tokenize(row[column]) for row in rows] == [line.split() for line in reference]
