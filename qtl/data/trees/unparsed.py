"""Trees that need no parser: their form depends on the number of words alone."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from qtl.data.tree import Shape, Tree
from qtl.data.trees.maker import TreeMaker, check_length
from qtl.data.trees.tokens import tokenize


class Unparsed(TreeMaker):
    @staticmethod
    @abstractmethod
    def parents(words: int, shape: Shape) -> tuple[int, ...]:
        """`Tree.parents` for a sentence of that many words."""

    def parse(self, texts: Sequence[str], shape: Shape) -> list[Tree]:
        trees = []
        for index, text in enumerate(texts):
            words = tokenize(text)
            check_length(len(words), index)
            trees.append(Tree.unchecked(tuple(words), self.parents(len(words), shape)))
        return trees


@dataclass(frozen=True)
class Balanced(Unparsed):
    """Word ⌊n/2⌋ of a span is its head; in a binary tree the span splits before that word."""

    kind = "balanced"

    @staticmethod
    @lru_cache(maxsize=256)
    def parents(words: int, shape: Shape) -> tuple[int, ...]:
        parents = [0] * shape.nodes(words)
        spans = [(0, words, 0)]  # start, end, parent
        while spans:
            start, end, parent = spans.pop()
            middle = (start + end) // 2
            if end - start == 1:
                parents[start] = parent
            elif end > start:
                # A binary tree has one inner node for each gap between two words.
                binary = shape is Shape.BINARY
                node = words + middle if binary else middle + 1
                parents[node - 1] = parent
                spans += (start, middle, node), (middle if binary else middle + 1, end, node)
        return tuple(parents)


@dataclass(frozen=True)
class Chain(Unparsed):
    """Each word heads the one before it; in a binary tree it joins all the words before it."""

    kind = "chain"

    @staticmethod
    def parents(words: int, shape: Shape) -> tuple[int, ...]:
        if shape is Shape.DEPENDENCY or words == 1:
            return (*range(2, words + 1), 0)
        inner = range(words + 1, 2 * words)
        return (inner[0], *inner, *inner[1:], 0)
