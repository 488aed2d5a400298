"""The child-sum cell's gates and their gradients, for the nodes from `start` to `stop`.

The caller does the matrix products: wx = W x for each word, us = U s for each node's sum of
children, uf = U_f h for each node. They are [rows, gates, padded hidden].
"""

from qtl.kernels.activations import sigmoid, tanh
from qtl.kernels.jit import Floats, inline
from qtl.kernels.rows import add_to
from qtl.kernels.schedule import Schedule
from qtl.kernels.simd import LANES, Vector, load, repeat, store

IN, OUT, UPDATE, FORGET = range(4)


@inline
def _gates(wx: Floats, us: Floats, b: Floats, word: int, n: int, j: int) -> tuple[Vector, ...]:
    return (
        sigmoid(load(wx, word, IN, j) + load(us, n, IN, j) + load(b, IN, j)),
        sigmoid(load(wx, word, OUT, j) + load(us, n, OUT, j) + load(b, OUT, j)),
        tanh(load(wx, word, UPDATE, j) + load(us, n, UPDATE, j) + load(b, UPDATE, j)),
    )


@inline
def _forget(wx: Floats, uf: Floats, b: Floats, word: int, child: int, j: int) -> Vector:
    return sigmoid(load(wx, word, FORGET, j) + load(uf, child, 0, j) + load(b, FORGET, j))


@inline
def sum_children(start: int, stop: int, trees: Schedule, h: Floats, s: Floats) -> None:
    for n in range(start, stop):
        for j in range(0, h.shape[1], LANES):
            children = repeat(0.0)
            for edge in range(trees.first[n], trees.first[n + 1]):
                children += load(h, trees.children[edge], j)
            store(children, s, n, j)


@inline
def sum_children_backward(start: int, stop: int, trees: Schedule, d_s: Floats, d_h: Floats) -> None:
    for n in range(start, stop):
        for edge in range(trees.first[n], trees.first[n + 1]):
            for j in range(0, d_h.shape[1], LANES):
                add_to(load(d_s, n, j), d_h, trees.children[edge], j)


@inline
def nodes(
    start: int,
    stop: int,
    trees: Schedule,
    products: tuple[Floats, Floats, Floats],
    b: Floats,
    c: Floats,
    h: Floats,
) -> None:
    wx, us, uf = products
    for n in range(start, stop):
        word = trees.word[n]
        for j in range(0, h.shape[1], LANES):
            i, o, u = _gates(wx, us, b, word, n, j)
            store(i * u, c, n, j)
            store(o, h, n, j)
        for edge in range(trees.first[n], trees.first[n + 1]):
            child = trees.children[edge]
            for j in range(0, h.shape[1], LANES):
                add_to(_forget(wx, uf, b, word, child, j) * load(c, child, j), c, n, j)
        for j in range(0, h.shape[1], LANES):
            store(load(h, n, j) * tanh(load(c, n, j)), h, n, j)


@inline
def nodes_backward(
    start: int,
    stop: int,
    trees: Schedule,
    products: tuple[Floats, Floats, Floats],
    b: Floats,
    c: Floats,
    d_c: Floats,
    d_h: Floats,
    d_wx: Floats,
    d_uf: Floats,
) -> None:
    """Replaces the nodes' us with its gradient; adds to d_wx and the children's d_uf and d_c."""
    wx, us, uf = products
    for n in range(start, stop):
        word = trees.word[n]
        for j in range(0, c.shape[1], LANES):
            i, o, u = _gates(wx, us, b, word, n, j)
            t, dh = tanh(load(c, n, j)), load(d_h, n, j)
            dc = load(d_c, n, j) + dh * o * (1.0 - t * t)
            store(dc, d_c, n, j)
            store(dc * u * i * (1.0 - i), us, n, IN, j)
            store(dh * t * o * (1.0 - o), us, n, OUT, j)
            store(dc * i * (1.0 - u * u), us, n, UPDATE, j)
        for gate in range(FORGET):
            for j in range(0, c.shape[1], LANES):
                add_to(load(us, n, gate, j), d_wx, word, gate, j)
        for edge in range(trees.first[n], trees.first[n + 1]):
            child = trees.children[edge]
            for j in range(0, c.shape[1], LANES):
                f, dc = _forget(wx, uf, b, word, child, j), load(d_c, n, j)
                df = dc * load(c, child, j) * f * (1.0 - f)
                add_to(dc * f, d_c, child, j)
                add_to(df, d_uf, child, 0, j)
                add_to(df, d_wx, word, FORGET, j)
