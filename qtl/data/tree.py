"""A sentence as a tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from operator import index

from qtl.errors import QtlError

MAX_WORDS = 2000


class Shape(StrEnum):
    """The two shapes of tree: child-sum reads the first, the binary cell the second."""

    DEPENDENCY = "dependency"
    BINARY = "binary"

    def nodes(self, words: int) -> int:
        """How many nodes a tree of this shape has over that many words."""
        return words if self is Shape.DEPENDENCY else 2 * words - 1


@dataclass(frozen=True, slots=True, init=False)
class Tree:
    """Words, and each node's parent, counted from 1, with 0 for the root.

    A dependency tree has a node for each word. A binary tree has its n words as leaves and then
    n − 1 inner nodes; of two children, the left is the one with the earlier word.
    A tree that exists is well formed: the kernels rely on it.
    """

    words: tuple[str, ...]
    parents: tuple[int, ...]

    def __init__(self, words: Sequence[str], parents: Sequence[int]) -> None:
        try:
            if isinstance(words, str):
                raise TypeError("words is one string")
            object.__setattr__(self, "words", tuple(map(str.__str__, words)))
            object.__setattr__(self, "parents", tuple(map(index, parents)))
        except TypeError as error:
            raise QtlError(
                f"a tree takes a list of words and a list of whole numbers ({error})"
            ) from None
        _check(len(self.words), self.parents)

    @classmethod
    def unchecked(cls, words: tuple[str, ...], parents: tuple[int, ...]) -> "Tree":
        """For makers whose trees are well formed by construction: checking outlasts scoring."""
        tree = object.__new__(cls)
        object.__setattr__(tree, "words", words)
        object.__setattr__(tree, "parents", parents)
        return tree


def _check(words: int, parents: tuple[int, ...]) -> None:
    nodes = len(parents)
    if not 0 < words <= MAX_WORDS:
        raise QtlError(f"a tree has from 1 to {MAX_WORDS:,} words, and this one has {words:,}")
    if nodes not in (words, 2 * words - 1):
        raise QtlError(
            f"{words} words need {words} parents (a dependency tree) or {2 * words - 1} "
            f"(a binary tree), not {nodes}"
        )
    if min(parents) < 0 or max(parents) > nodes:
        raise QtlError(f"parents must lie between 0 (the root) and {nodes}")
    if (roots := parents.count(0)) != 1:
        raise QtlError(f"the tree has {roots} roots" if roots else "the tree has a cycle, no root")
    if nodes > words and sorted(parents)[1:] != sorted([*range(words + 1, nodes + 1)] * 2):
        raise QtlError("in a binary tree, words have no children and every other node has two")

    reached_from = [-1] + [0] * nodes
    for start in range(1, nodes + 1):
        node = start
        while not reached_from[node]:
            reached_from[node] = start
            node = parents[node - 1]
        if reached_from[node] == start:
            raise QtlError(f"the tree has a cycle through node {node}")
