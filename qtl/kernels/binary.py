"""The binary cell's gates and their gradients, for the nodes from `start` to `stop`.

The caller does the matrix products: wx = W x for each word, uz = U [h_L ; h_R] for each inner node.
They are [rows, gates, padded hidden]. Leaves are the first nodes, in the order of their words,
and the rows of z and uz count from the first inner node.
"""

from qtl.kernels.activations import add_to, sigmoid, tanh
from qtl.kernels.jit import Floats, inline, kernel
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


@kernel
def leaves(wx: Floats, b: Floats, c: Floats, h: Floats) -> None:
    for n in range(len(wx)):
        for j in range(0, h.shape[1], LANES):
            cell, o = _leaf(wx, b, n, j)
            store(cell, c, n, j)
            store(o * tanh(cell), h, n, j)


@kernel
def leaves_backward(wx: Floats, b: Floats, d_c: Floats, d_h: Floats, d_wx: Floats) -> None:
    for n in range(len(wx)):
        for j in range(0, d_h.shape[1], LANES):
            cell, o = _leaf(wx, b, n, j)
            t, dh = tanh(cell), load(d_h, n, j)
            store(load(d_c, n, j) + dh * o * (1.0 - t * t), d_wx, n, LEAF_CELL, j)
            store(dh * t * o * (1.0 - o), d_wx, n, LEAF_OUT, j)


@kernel
def join_children(
    start: int, stop: int, trees: Schedule, hidden: int, h: Floats, z: Floats
) -> None:
    """z = [h_L ; h_R]: the right child overwrites the padding of the left."""
    for n in range(start, stop):
        for side in range(2):
            child = trees.children[trees.first[n] + side]
            for j in range(0, h.shape[1], LANES):
                store(load(h, child, j), z, n - len(trees.words), side * hidden + j)


@kernel
def join_children_backward(
    start: int, stop: int, trees: Schedule, hidden: int, d_z: Floats, d_h: Floats
) -> None:
    for n in range(start, stop):
        for side in range(2):
            child = trees.children[trees.first[n] + side]
            for j in range(0, d_h.shape[1], LANES):
                add_to(load(d_z, n - len(trees.words), side * hidden + j), d_h, child, j)


@kernel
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


@kernel
def nodes_backward(
    start: int,
    stop: int,
    trees: Schedule,
    uz: Floats,
    b: Floats,
    c: Floats,
    d_c: Floats,
    d_h: Floats,
    d_uz: Floats,
    d_b: Floats,
) -> None:
    """Sets the nodes' d_uz and adds to their children's d_c, and to d_b."""
    for n in range(start, stop):
        row = n - len(trees.words)
        left, right = trees.children[trees.first[n]], trees.children[trees.first[n] + 1]
        for j in range(0, c.shape[1], LANES):
            i, f_left, f_right, o, u = _gates(uz, b, row, j)
            t, dh = tanh(load(c, n, j)), load(d_h, n, j)
            dc = load(d_c, n, j) + dh * o * (1.0 - t * t)
            store(dc * u * i * (1.0 - i), d_uz, row, IN, j)
            store(dc * load(c, left, j) * f_left * (1.0 - f_left), d_uz, row, LEFT, j)
            store(dc * load(c, right, j) * f_right * (1.0 - f_right), d_uz, row, RIGHT, j)
            store(dh * t * o * (1.0 - o), d_uz, row, OUT, j)
            store(dc * i * (1.0 - u * u), d_uz, row, UPDATE, j)
            add_to(dc * f_left, d_c, left, j)
            add_to(dc * f_right, d_c, right, j)
        for gate in range(d_uz.shape[1]):
            for j in range(0, c.shape[1], LANES):
                add_to(load(d_uz, row, gate, j), d_b, INNER + gate, j)
