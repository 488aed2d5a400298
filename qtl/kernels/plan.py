"""Fills in a `Schedule`, in time linear in the forest's nodes."""

from qtl.data.vocabulary import UNKNOWN
from qtl.engine.machine import Ints
from qtl.graph.ops import Kind, Link
from qtl.kernels.jit import inline, kernel
from qtl.kernels.simd import element

NONE = -1
CONSTANT, WORD, LEAF, INNER, EDGE, CHILD, LEFT, RIGHT, NODE, SENTENCE, EXAMPLE, _ = map(int, Kind)
TO_WORD, PARENT, TO_CHILD, _, _, CHILD_NODE, _, _, ROOT, FIRST, SECOND = map(int, Link)


@inline
def _link(
    stream: Ints, start: int, size: int, first_child: Ints, sibling: Ints, order: Ints
) -> None:
    """List one tree's children by their earliest word, and its nodes from the root down."""
    for node in range(size):
        first_child[node], sibling[node] = NONE, node  # its own sibling: not yet listed
    last_child, root = order, 0
    for node in range(size):
        while element(sibling, node) == node:
            sibling[node] = NONE
            parent = element(stream, start + node) - 1
            if parent == NONE:
                root = node
                break
            if element(first_child, parent) == NONE:
                first_child[parent] = node
            else:
                sibling[element(last_child, parent)] = node
            last_child[parent] = node
            node = parent
    order[0], listed = root, 1
    for place in range(size):
        child = element(first_child, element(order, place))
        while child != NONE:
            order[listed], child = child, element(sibling, child)
            listed += 1


@inline
def _intern(table: Ints, slots: int, keys: Ints, starts: Ints, new: int) -> int:
    """The number of the earlier key that equals key `new`, or else `new`, which is then kept.

    A key is its length, then that many numbers.
    """
    start, digest = element(starts, new), 0
    size = element(keys, start) + 1
    for place in range(size):
        digest = (digest + element(keys, start + place) + 2) * 2654435761 & 0x3FFFFFFF
    slot = digest * slots >> 30
    while element(table, slot) != NONE:
        old: int = element(table, slot)
        place, other = 0, element(starts, old)
        while place < size and element(keys, other + place) == element(keys, start + place):
            place += 1
        if place == size:
            return old
        slot = slot + 1 if slot + 1 < slots else 0
    table[slot] = new
    return new


@kernel
def plan(
    trees: int,
    most: int,
    sentences: int,
    stream: Ints,
    links: Ints,
    bounds: Ints,
    word_rows: Ints,
    word_starts: Ints,
    node_of: Ints,
    summary: Ints,
    scratch: Ints,
) -> None:
    """`most` is the forest's count of nodes. A subtree's key is its word, then its children."""
    word_table, table, keys, starts = scratch[0], scratch[1], scratch[2], scratch[3]
    word, in_stream = scratch[4], scratch[12]
    height, first_child, sibling, order = scratch[5], scratch[6], scratch[7], scratch[8]
    for slot in range(2 * most):
        word_table[slot] = table[slot] = NONE
    at = done = words = nodes = end = tallest = unknown = 0
    for tree in range(trees):
        size, worded = element(stream, at), element(stream, at + 1)
        _link(stream, at + 2, size, first_child, sibling, order)
        at += 2 + size
        for node in range(worded):
            in_stream[words], count = at, element(stream, at)
            word[node] = _intern(word_table, 2 * most, stream, in_stream, words)
            if element(word, node) == words:
                first, unknown = word_starts[words], unknown | (element(stream, at + 1) == UNKNOWN)
                for n in range(count):
                    word_rows[first + n] = element(stream, at + 1 + n)
                words += 1
                word_starts[words] = first + count
            at += 1 + count
        for place in range(size):
            node = element(order, size - 1 - place)
            keys[end + 1] = element(word, node) if node < worded else 0
            length, tall, child = 1, 0, element(first_child, node)
            while child != NONE:
                keys[end + 1 + length] = below = element(node_of, done + child)
                length, tall = length + 1, max(tall, element(height, below) + 1)
                child = element(sibling, child)
            keys[end], starts[nodes], height[nodes] = length, end, tall
            node_of[done + node] = found = _intern(table, 2 * most, keys, starts, nodes)
            if found == nodes:
                nodes, end, tallest = nodes + 1, end + 1 + length, max(tallest, tall)
        links[ROOT, tree] = done + element(order, 0)
        done += size

    # A counting sort by height renumbers the subtrees.
    places, number = word_table, table
    for level in range(tallest + 2):
        places[level] = 0
    for node in range(nodes):
        places[element(height, node) + 1] += 1
    for level in range(tallest):
        places[level + 1] += element(places, level)
    for node in range(nodes):
        number[node] = new = element(places, element(height, node))
        order[new], places[element(height, node)] = node, new + 1
        scratch[9, node] = scratch[10, node] = scratch[11, node] = NONE
    for node in range(most):
        node_of[node] = element(number, element(node_of, node))
    for tree in range(trees):
        links[ROOT, tree] = element(node_of, element(links, ROOT, tree))
    for example in range(trees // sentences):
        links[FIRST, example], links[SECOND, example] = sentences * example, sentences * example + 1

    # A level's bounds start as those below it, and grow as its rows are listed.
    for kind in range(bounds.shape[1]):
        bounds[0, kind] = 0
    bounds[0, INNER], node = places[0], 0
    for level in range(tallest + 2):
        counts = bounds[level + 1]
        for kind in range(len(counts)):
            counts[kind] = element(bounds, level, kind)
        counts[CONSTANT], counts[WORD], counts[LEAF] = 1, words, places[0]
        counts[INNER] = counts[NODE] = element(places, min(level, tallest))
        while node < counts[NODE]:
            start = element(starts, element(order, node))
            links[TO_WORD, node], children = element(keys, start + 1), element(keys, start) - 1
            for n in range(children + 2 if children else 0):
                # Each child on its edge, then the first and the last once more, as sides.
                side = max(0, n - children + 1)
                place = n if side == 0 else (side - 1) * (children - 1)
                child = element(number, element(keys, start + 2 + place))
                if element(scratch, 9 + side, child) == NONE:
                    scratch[9 + side, child] = row = element(counts, CHILD + side)
                    links[CHILD_NODE + side, row], counts[CHILD + side] = child, row + 1
                links[TO_CHILD + side, node if side else counts[EDGE]] = scratch[9 + side, child]
                if side == 0:
                    links[PARENT, counts[EDGE]] = node
                    counts[EDGE] += 1
            node += 1
    bounds[tallest + 2, SENTENCE], bounds[tallest + 2, EXAMPLE] = trees, trees // sentences
    summary[0], summary[1] = tallest + 2, unknown
