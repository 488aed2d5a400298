"""Text that a closed vocabulary cannot read.

An unknown word is a vector of zeros, so all unknown words look alike: a model would call two
sentences the same whatever they say. Users' words reach neither the log nor an error's message.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Literal, get_args

from qtl.data.tree import Tree
from qtl.data.trees.tokens import is_punctuation
from qtl.data.vocabulary import Vocabulary
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)

Policy = Literal["refuse", "zeros"]

TOO_MANY = "over a quarter of a sentence's words are unknown to the model"
ONLY_DIFFERENCE = "the two sentences differ only in words that are unknown to the model"

_ADVICE = 'model.unknown_words(sentences) lists the words, and unknown="zeros" reads them as zeros'
_REMEMBERED_WORDS = 10_000


def check_policy(policy: Policy) -> Policy:
    require(policy in get_args(Policy), f'unknown is "refuse" or "zeros", not {policy!r}')
    return policy


class UnknownWords:
    """Judges examples of `size` trees each, which come one after another in a list.

    Call it only once a kernel has met an unknown word, and other text costs nothing.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self._reported = vocabulary, set[str]()

    def among(self, trees: Sequence[Tree]) -> list[str]:
        """The distinct words that have no vector."""
        return self._vocabulary.unknown(chain.from_iterable(tree.words for tree in trees))

    def causes(self, trees: Sequence[Tree], size: int) -> dict[int, str]:
        """The place of each example that cannot be read, and why."""
        return _causes(trees, size, set(self.among(trees)))

    def require_readable(self, trees: Sequence[Tree], size: int, policy: Policy) -> None:
        """For calls that answer in full or not at all."""
        unknown = set(self.among(trees))
        if policy == "refuse" and (causes := _causes(trees, size, unknown)):
            place, cause = next(iter(causes.items()))
            where = f"item {place} ({len(causes):,} in all): " if len(trees) > size else ""
            raise QtlError(f"{where}{cause}. {_ADVICE}.")
        self._report(unknown)

    def unreadable(self, trees: Sequence[Tree], size: int, policy: Policy) -> list[int]:
        """The places of the examples that get no answer. The log says why."""
        unknown = set(self.among(trees))
        causes = _causes(trees, size, unknown) if policy == "refuse" else {}
        for cause, count in Counter(causes.values()).items():
            total = len(trees) // size
            log.warning("No answer for %d of %d examples: %s. %s.", count, total, cause, _ADVICE)
        if not causes:
            self._report(unknown)
        return list(causes)

    def _report(self, unknown: set[str]) -> None:
        """Count each word once, so that a service does not warn at every request."""
        if new := unknown - self._reported:
            if len(self._reported) > _REMEMBERED_WORDS:
                self._reported.clear()
            self._reported |= new
            if count := sum(not is_punctuation(word) for word in new):
                log.warning("Unknown words, read as zeros: %d. See model.unknown_words.", count)


def _causes(trees: Sequence[Tree], size: int, unknown: set[str]) -> dict[int, str]:
    places = (place // size for place, tree in enumerate(trees) if unknown.intersection(tree.words))
    causes = {
        place: _cause(trees[place * size : (place + 1) * size], unknown)
        for place in dict.fromkeys(places)
    }
    return {place: cause for place, cause in causes.items() if cause}


def _cause(example: Sequence[Tree], unknown: set[str]) -> str | None:
    read, missed = set(), set()
    for tree in example:
        words = [word for word in tree.words if not is_punctuation(word)] or tree.words
        known = tuple(word.casefold() for word in words if word not in unknown)
        if 4 * (len(words) - len(known)) > len(words):
            return TOO_MANY
        read.add(known)
        missed.add(tuple(word.casefold() for word in words if word in unknown))
    return ONLY_DIFFERENCE if len(read) < len(missed) else None
