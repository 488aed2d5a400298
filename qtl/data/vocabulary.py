"""Words to rows of a table of vectors. A word's vector is the sum of its rows."""

from collections.abc import Iterable
from typing import ClassVar

from qtl.data.pieces import WORD_START, Splitter, lower
from qtl.errors import require

UNKNOWN = 0


class Vocabulary:
    """Whole words. `words[i]` has row i + 1; row 0 is zero, and is for unknown words."""

    kind: ClassVar[str] = "words"

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._rows = {word: row for row, word in enumerate(self.words, start=1)}

    def split(self, word: str) -> tuple[int, ...]:
        """The rows whose sum is the word's vector. Look it up as written, then in lower case."""
        return (self._rows.get(word) or self._rows.get(word.lower(), UNKNOWN),)

    def rows(self, words: Iterable[str]) -> list[int]:
        """Each word's first row."""
        return [self.split(word)[0] for word in words]

    def unknown(self, words: Iterable[str]) -> list[str]:
        """The distinct words that have no vector."""
        distinct = dict.fromkeys(words)
        return [w for w, row in zip(distinct, self.rows(distinct), strict=True) if row == UNKNOWN]


class PieceVocabulary(Vocabulary):
    """Pieces of words, down to single bytes, so that no word is unknown."""

    kind = "pieces"

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._match = Splitter(self.words).match

    def split(self, word: str) -> tuple[int, ...]:
        return self._match(WORD_START + lower(word))

    def unknown(self, words: Iterable[str]) -> list[str]:
        return []


def make_vocabulary(kind: str, words: Iterable[str]) -> Vocabulary:
    """The vocabulary that has this `kind` and these `words`, as a model file keeps them."""
    kinds = {each.kind: each for each in (Vocabulary, PieceVocabulary)}
    require(kind in kinds, f"{kind!r} is no kind of vocabulary; there are {', '.join(kinds)}")
    return kinds[kind](words)
