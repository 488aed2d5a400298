"""A tree as a list of nodes, children first: what the peers and the count of products walk."""

from collections.abc import Hashable
from typing import NamedTuple

from qtl.data.tree import Tree
from qtl.data.vocabulary import Vocabulary


class Node(NamedTuple):
    word: int | None  # a row of the vectors; an inner node of a binary tree has none
    children: tuple[int, ...]  # places in the list, from left to right
    subtree: int  # equal for equal subtrees
    place: int  # in `Tree.parents`


def bottom_up(tree: Tree, vocabulary: Vocabulary, subtrees: dict[Hashable, int]) -> list[Node]:
    """The root comes last. `subtrees` numbers the distinct subtrees, and grows."""
    words: dict[int, int] = dict(enumerate(vocabulary.rows(tree.words), start=1))
    below: list[list[int]] = [[] for _ in range(1 + len(tree.parents))]
    for node, parent in enumerate(tree.parents, start=1):
        below[parent].append(node)
    order = [*below[0]]
    for node in order:
        order += below[node]

    nodes: list[Node] = []
    seen: dict[int, tuple[int, int]] = {}  # each node's first word, and its place in the list
    for node in reversed(order):
        firsts = sorted(seen[child] for child in below[node])
        children = tuple(place for _, place in firsts)
        seen[node] = (node if node in words else firsts[0][0], len(nodes))
        key = (words.get(node), *(nodes[child].subtree for child in children))
        subtree = subtrees.setdefault(key, len(subtrees))
        nodes.append(Node(words.get(node), children, subtree, node - 1))
    return nodes


def heights(nodes: list[Node]) -> list[int]:
    found: list[int] = []
    for node in nodes:
        found.append(1 + max((found[child] for child in node.children), default=-1))
    return found
