"""Texts to trees. Only `Stanza` and `Parses` need more than the standard library, once used."""

from qtl.data.trees.maker import Given, TextError, TreeMaker
from qtl.data.trees.origin import maker_for
from qtl.data.trees.parses import Parses
from qtl.data.trees.stanza import Stanza
from qtl.data.trees.tokens import sentence_key, tokenize
from qtl.data.trees.unparsed import Balanced, Chain

__all__ = [
    "Balanced",
    "Chain",
    "Given",
    "Parses",
    "Stanza",
    "TextError",
    "TreeMaker",
    "maker_for",
    "sentence_key",
    "tokenize",
]
