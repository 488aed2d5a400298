"""The order of work for a batch of trees: each distinct subtree once, lowest first."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qtl.data.tree import Tree
from qtl.data.vocabulary import Vocabulary
from qtl.kernels.jit import Ints, allocating_kernel, inline

NO_WORD = NO_NODE = -1
_BATCH_NODES = 4096


class Forest(NamedTuple):
    """Trees, one after another."""

    words: Ints  # [nodes] the row of each node's word vector, or NO_WORD
    parents: Ints  # [nodes] as in `Tree`
    starts: Ints  # [trees + 1] where each tree begins


class Schedule(NamedTuple):
    """Distinct subtrees as nodes, sorted by height. Nodes of one height can run together."""

    words: Ints  # [distinct words] their rows of word vectors
    word: Ints  # [nodes] each node's place in `words`, or NO_WORD
    first: Ints  # [nodes + 1] node n's children are children[first[n] : first[n + 1]]
    children: Ints  # [edges] in the order of the sentence
    heights: Ints  # [heights + 1] nodes heights[k] to heights[k + 1] have height k
    roots: Ints  # [trees]


def plant(trees: Iterable[Tree], vocabulary: Vocabulary) -> Forest:
    words: list[int] = []
    parents: list[int] = []
    starts = [0]
    for tree in trees:
        parents += tree.parents
        words += vocabulary.rows(tree.words)
        words += [NO_WORD] * (len(parents) - len(words))
        starts.append(len(parents))
    return Forest(np.array(words, "i4"), np.array(parents, "i4"), np.array(starts, "i4"))


def batches(trees: Sequence[Tree], together: int = 1) -> Iterator[slice]:
    """Runs of trees that are small enough to score at once, each a multiple of `together` long."""
    start = nodes = 0
    for stop, tree in enumerate(trees, start=1):
        nodes += len(tree.parents)
        if (nodes >= _BATCH_NODES and stop % together == 0) or stop == len(trees):
            yield slice(start, stop)
            start, nodes = stop, 0


@inline
def _link(parents: Ints, start: int, size: int, eldest: Ints, sibling: Ints, order: Ints) -> None:
    """List one tree's children by their earliest word, and its nodes from the root down."""
    for node in range(size):
        eldest[node], sibling[node] = NO_NODE, node  # its own sibling: not yet listed
    youngest, root = order, 0
    for node in range(size):
        while sibling[node] == node:
            sibling[node] = NO_NODE
            parent = parents[start + node] - 1
            if parent == NO_NODE:
                root = node
                break
            if eldest[parent] == NO_NODE:
                eldest[parent] = node
            else:
                sibling[youngest[parent]] = node
            youngest[parent] = node
            node = parent
    order[0], listed = root, 1
    for place in range(size):
        child = eldest[order[place]]
        while child != NO_NODE:
            order[listed], child = child, sibling[child]
            listed += 1


@inline
def _intern(table: Ints, keys: Ints, ends: Ints, new: int) -> int:
    """The number of the earlier key that equals key `new`, or else `new`, which is then kept."""
    start, size = ends[new], ends[new + 1] - ends[new]
    digest = 0
    for place in range(size):
        digest = (digest + keys[start + place] + 2) * 2654435761 & 0x3FFFFFFF
    slot = digest * len(table) >> 30
    while table[slot] != NO_NODE:
        old = table[slot]
        same = ends[old + 1] - ends[old] == size
        for place in range(size):
            same = same and keys[ends[old] + place] == keys[start + place]
        if same:
            return int(old)
        slot = slot + 1 if slot + 1 < len(table) else 0
    table[slot] = new
    return new


@allocating_kernel
def plan(forest: Forest, picks: Ints) -> Schedule:
    """Schedule the picked trees, in time linear in their nodes."""
    most = 0
    for tree in picks:
        most += forest.starts[tree + 1] - forest.starts[tree]

    # A word's key is its row; a subtree's key is its word's number, then its children's numbers.
    # One allocation serves all the lists, which matters for a single pair.
    room = np.empty((11, 2 * most + 2), np.int32)
    words, word_ends, word_table, keys, ends, table = (
        room[0], room[1], room[2], room[3], room[4], room[5],
    )  # fmt: skip
    height, eldest, sibling, order, number = room[6], room[7], room[8], room[9], room[10]
    for slot in range(len(table)):
        word_table[slot] = table[slot] = NO_NODE
    word_ends[0] = ends[0] = 0
    roots = np.empty(len(picks), np.int32)
    distinct_words = nodes = tallest = 0
    for pick, tree in enumerate(picks):
        start = forest.starts[tree]
        size = forest.starts[tree + 1] - start
        _link(forest.parents, start, size, eldest, sibling, order)
        for place in range(size - 1, -1, -1):
            node, end = order[place], ends[nodes] + 1
            word = forest.words[start + node]
            if word != NO_WORD:
                words[distinct_words], word_ends[distinct_words + 1] = word, distinct_words + 1
                word = _intern(word_table, words, word_ends, distinct_words)
                distinct_words += word == distinct_words
            keys[end - 1], height[nodes], child = word, 0, eldest[node]
            while child != NO_NODE:
                keys[end], height[nodes] = (
                    number[child],
                    max(height[nodes], height[number[child]] + 1),
                )
                end, child = end + 1, sibling[child]
            ends[nodes + 1], tallest = end, max(tallest, height[nodes])
            number[node] = _intern(table, keys, ends, nodes)
            nodes += number[node] == nodes
        roots[pick] = number[order[0]]

    # A counting sort by height renumbers the subtrees.
    heights = np.zeros(tallest + 3, np.int32)
    for node in range(nodes):
        heights[height[node] + 2] += 1
    for level in range(2, len(heights)):
        heights[level] += heights[level - 1]
    for node in range(nodes):
        number[node] = heights[height[node] + 1]
        order[number[node]] = node
        heights[height[node] + 1] += 1
    word_of, first = np.empty(nodes, np.int32), np.empty(nodes + 1, np.int32)
    first[0] = 0
    children = np.empty(ends[nodes] - nodes, np.int32)
    for node in range(nodes):
        old = order[node]
        word_of[node], first[node + 1] = keys[ends[old]], first[node]
        for place in range(ends[old] + 1, ends[old + 1]):
            children[first[node + 1]] = number[keys[place]]
            first[node + 1] += 1
    for pick in range(len(roots)):
        roots[pick] = number[roots[pick]]
    return Schedule(words[:distinct_words].copy(), word_of, first, children, heights[:-1], roots)
