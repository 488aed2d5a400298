"""Words to rows of a matrix of vectors."""

from collections.abc import Iterable

UNKNOWN = 0


class Vocabulary:
    """The words that have a vector. `words[i]` has row i + 1; row 0 is for unknown words."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(words)
        self._rows = {word: row for row, word in enumerate(self.words, start=1)}

    def rows(self, words: Iterable[str]) -> list[int]:
        """Look each word up as written, then in lower case."""
        find = self._rows.get
        return [find(word) or find(word.lower(), UNKNOWN) for word in words]
