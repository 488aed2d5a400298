"""Trees out of parts: brackets made binary, and sentences made one."""

from collections.abc import Iterable, Sequence
from enum import Enum

from qtl.data.tree import Shape, Tree


class Bracket(Enum):
    OPEN = "("
    CLOSE = ")"


def binarize(items: Iterable[str | Bracket]) -> Tree:
    """The binary tree of words in balanced brackets.

    Empty brackets and unary chains vanish, and wide nodes branch to the right:
    (a b c) becomes (a (b c)).
    """
    items = [Bracket.OPEN, *items, Bracket.CLOSE]
    words = [item for item in items if isinstance(item, str)]
    parents = [0] * len(words)
    leaves = iter(range(len(words)))
    children: list[list[int]] = [[]]  # of each open bracket, counted from 0
    for item in items:
        if item is Bracket.OPEN:
            children.append([])
        elif item is Bracket.CLOSE:
            nodes = children.pop()
            children[-1] += _branch_right(nodes, parents)
        else:
            children[-1].append(next(leaves))
    return Tree(words, parents)


def join(sentences: Sequence[Tree], shape: Shape) -> Tree:
    """One tree for a text of several sentences.

    The first sentence's root heads the others' roots; binary trees become one bracket's children.
    """
    words = [word for tree in sentences for word in tree.words]
    leaves: list[int] = []
    inner: list[int] = []
    roots = []
    for tree in sentences:
        size, leaf, first_inner = len(tree.words), len(leaves) + 1, len(words) + len(inner) + 1
        number = [0, *range(leaf, leaf + size), *range(first_inner, first_inner + size)]
        leaves += (number[parent] for parent in tree.parents[:size])
        inner += (number[parent] for parent in tree.parents[size:])
        roots.append(number[tree.parents.index(0) + 1] - 1)
    parents = leaves + inner
    if shape is Shape.BINARY:
        _branch_right(roots, parents)
    else:
        for root in roots[1:]:
            parents[root] = roots[0] + 1
    return Tree(words, parents)


def _branch_right(nodes: list[int], parents: list[int]) -> list[int]:
    """Join nodes, counted from 0, in pairs under new ones, until at most one is left."""
    while len(nodes) > 1:
        parents.append(0)
        parents[nodes.pop()] = parents[nodes.pop()] = len(parents)
        nodes.append(len(parents) - 1)
    return nodes
