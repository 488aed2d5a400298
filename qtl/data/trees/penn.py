"""Binary trees from Penn brackets, with labels or without."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from qtl.data.tree import MAX_WORDS
from qtl.data.trees.build import Bracket, binarize
from qtl.data.trees.treebank import Parse, at_line, key, word
from qtl.errors import QtlError

_TOKEN = re.compile(r"[()]|[^() \t]+")  # a no-break space belongs to its word, as in "2 1/2"
_LABEL = re.compile(r"[^\w\s]+|[A-Z\d$=|+@_-]+")  # what is surely a label: NP-SBJ, PRP$, 3
_BRACKETS = {bracket.value: bracket for bracket in Bracket}


def read_penn(lines: Iterable[str]) -> Iterator[Parse]:
    tokens: list[str] = []
    depth = start = 0
    for line, row in enumerate(map(str.strip, lines), start=1):
        if not depth and row.startswith("#"):
            continue
        for token in _TOKEN.findall(row):
            if not depth:
                if token != "(":
                    raise QtlError(f"line {line}: {token[:60]!r} is outside all brackets")
                start = line
            tokens.append(token)
            depth += (token == "(") - (token == ")")
            if not depth:
                with at_line(start):
                    sentence = _readings(tokens)
                yield sentence
                tokens = []
    if depth:
        raise QtlError(f"line {start}: the tree that starts here lacks a closing bracket")


def _readings(tokens: list[str]) -> Parse:
    """`(a (man sings))` may have two labels or none. Keep both readings: the text will choose."""
    firsts = [token for before, token in pairwise(tokens) if before == "("]
    labels = firsts[1:] if firsts[0] == "(" else firsts  # the outermost bracket often has none
    bare = [token for token in tokens if token not in _BRACKETS]
    labelled = not _BRACKETS.keys() & labels and len(bare) > len(labels)
    readings = [_without_labels(tokens)] if labelled else [tokens]
    if labelled and len(bare) <= MAX_WORDS and not all(map(_LABEL.fullmatch, labels)):
        readings.append(tokens)
    trees = (
        binarize(_BRACKETS.get(token) or word(token) for token in reading) for reading in readings
    )
    return {key(" ".join(tree.words)): tree for tree in trees}


def _without_labels(tokens: list[str]) -> list[str]:
    """Also without traces, such as `(-NONE- *T*)`, which stand for no word of the text."""
    return [
        token
        for before, token in pairwise(["", *tokens])
        if token in _BRACKETS or before not in ("(", "-NONE-")
    ]
