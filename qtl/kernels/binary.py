"""The binary cell's gates and their gradients, for the nodes from `start` to `stop`.

The caller does the matrix products: wx = W x for each word, uz = U [h_L ; h_R] for each inner node.
They are [rows, gates, padded hidden]. Leaves are the first nodes, in the order of their words,
and the rows of z and uz count from the first inner node.
"""

from qtl.kernels.activations import sigmoid, tanh
from qtl.kernels.jit import Floats, inline
from qtl.kernels.rows import add_to
from qtl.kernels.schedule import Schedule
from qtl.kernels.simd import LANES, Vector, load, store

LEAF_CELL, LEAF_OUT = range(2)
IN, LEFT, RIGHT, OUT, UPDATE = range(5)
INNER = 2  # where the inner gates' biases begin


@inline
def _leaf(wx: Floats, b: Floats, n: int, j: int) -> tuple[Vector, ...]:
    return (
        load(wx, n, LEAF_CELL, j) + load(b, LEAF_CELL, j),
        sigmoid(load(wx, n, LEAF_OUT, j) + load(b, LEAF_OUT, j)),
    )


@inline
def _gates(uz: Floats, b: Floats, n: int, j: int) -> tuple[Vector, ...]:
    return (
        sigmoid(load(uz, n, IN, j) + load(b, INNER + IN, j)),
        sigmoid(load(uz, n, LEFT, j) + load(b, INNER + LEFT, j)),
        sigmoid(load(uz, n, RIGHT, j) + load(b, INNER + RIGHT, j)),
        sigmoid(load(uz, n, OUT, j) + load(b, INNER + OUT, j)),
        tanh(load(uz, n, UPDATE, j) + load(b, INNER + UPDATE, j)),
    )


@inline
def leaves(wx: Floats, b: Floats, c: Floats, h: Floats) -> None:
    for n in range(len(wx)):
        for j in range(0, h.shape[1], LANES):
            cell, o = _leaf(wx, b, n, j)
            store(cell, c, n, j)
            store(o * tanh(cell), h, n, j)


@inline
def leaves_backward(wx: Floats, b: Floats, d_c: Floats, d_h: Floats) -> None:
    """Replaces wx with its gradient."""
    for n in range(len(wx)):
        for j in range(0, d_h.shape[1], LANES):
            cell, o = _leaf(wx, b, n, j)
            t, dh = tanh(cell), load(d_h, n, j)
            store(load(d_c, n, j) + dh * o * (1.0 - t * t), wx, n, LEAF_CELL, j)
            store(dh * t * o * (1.0 - o), wx, n, LEAF_OUT, j)


@inline
def join_children(
    start: int, stop: int, trees: Schedule, hidden: int, h: Floats, z: Floats
) -> None:
    """z = [h_L ; h_R]: the right child overwrites the padding of the left."""
    for n in range(start, stop):
        for side in range(2):
            child = trees.children[trees.first[n] + side]
            for j in range(0, h.shape[1], LANES):
                store(load(h, child, j), z, n - len(trees.words), side * hidden + j)


@inline
def nodes(
    start: int, stop: int, trees: Schedule, uz: Floats, b: Floats, c: Floats, h: Floats
) -> None:
    for n in range(start, stop):
        row = n - len(trees.words)
        left, right = trees.children[trees.first[n]], trees.children[trees.first[n] + 1]
        for j in range(0, h.shape[1], LANES):
            i, f_left, f_right, o, u = _gates(uz, b, row, j)
            store(i * u + f_left * load(c, left, j) + f_right * load(c, right, j), c, n, j)
            store(o, h, n, j)
        for j in range(0, h.shape[1], LANES):
            store(load(h, n, j) * tanh(load(c, n, j)), h, n, j)


@inline
def nodes_backward(
    start: int,
    stop: int,
    trees: Schedule,
    uz: Floats,
    b: Floats,
    c: Floats,
    d_c: Floats,
    d_h: Floats,
) -> None:
    """Replaces the nodes' uz with its gradient, and adds to their children's d_c."""
    for n in range(start, stop):
        row = n - len(trees.words)
        left, right = trees.children[trees.first[n]], trees.children[trees.first[n] + 1]
        for j in range(0, c.shape[1], LANES):
            i, f_left, f_right, o, u = _gates(uz, b, row, j)
            t, dh = tanh(load(c, n, j)), load(d_h, n, j)
            dc = load(d_c, n, j) + dh * o * (1.0 - t * t)
            store(dc * u * i * (1.0 - i), uz, row, IN, j)
            store(dc * load(c, left, j) * f_left * (1.0 - f_left), uz, row, LEFT, j)
            store(dc * load(c, right, j) * f_right * (1.0 - f_right), uz, row, RIGHT, j)
            store(dh * t * o * (1.0 - o), uz, row, OUT, j)
            store(dc * i * (1.0 - u * u), uz, row, UPDATE, j)
            add_to(dc * f_left, d_c, left, j)
            add_to(dc * f_right, d_c, right, j)
