"""Training's walks: up through the heights of a batch, and back down for the gradients.

Gradients overwrite the products that they belong to, where nothing reads those again.
"""

from typing import NamedTuple

from qtl.kernels import binary, childsum
from qtl.kernels.jit import Floats, Ints, inline, kernel
from qtl.kernels.layernorm import layer_norm, layer_norm_backward
from qtl.kernels.matmul import matmul
from qtl.kernels.rows import add_row, clear, copy_row, flat
from qtl.kernels.schedule import NO_NODE, Schedule
from qtl.kernels.simd import LANES, load, store


class Products(NamedTuple):
    """What a stack of gates gives for each row, [rows, gates, padded hidden]."""

    raw: Floats
    out: Floats  # after LayerNorm of the activations; without that, `raw` itself
    affine: Floats  # of that LayerNorm, or empty
    d_affine: Floats
    hidden: int
    eps: float


class Sides(NamedTuple):
    """U [h_L ; h_R] = U_L h_L + U_R h_R. Each half is computed once for a child that recurs."""

    row: Ints  # [2, nodes] where each node is in x, as a left and as a right child, or NO_NODE
    child: Ints  # [2, rows] the reverse
    ends: Ints  # [2, heights] how many rows there are once that height is done
    x: Floats  # [2, rows, padded hidden]
    halves: Floats  # [2, rows, gates · padded hidden]


@inline
def _normalise(start: int, stop: int, p: Products) -> None:
    if p.affine.size:
        layer_norm(start, stop, p.raw, p.hidden, p.eps, p.affine, p.out)


@inline
def _project(start: int, stop: int, x: Floats, panels: Floats, p: Products) -> None:
    matmul(start, stop, x, panels, flat(p.raw), False)
    _normalise(start, stop, p)


@inline
def _normalise_backward(start: int, stop: int, p: Products, d: Floats) -> None:
    if p.affine.size:
        layer_norm_backward(start, stop, p.raw, p.hidden, p.eps, p.affine, p.d_affine, d)


@inline
def _add_up(start: int, stop: int, d: Floats, d_b: Floats) -> None:
    for n in range(start, stop):
        for gate in range(d.shape[1]):
            add_row(d[n, gate], d_b[gate])


@kernel
def childsum_up(
    trees: Schedule,
    x: Floats,
    panels: tuple[Floats, ...],
    products: tuple[Products, ...],
    b: Floats,
    states: Floats,
) -> None:
    """`states` is [c, h and the children's sum, nodes, padded hidden]."""
    (W, U, U_f), c, h, s, heights = products, states[0], states[1], states[2], trees.heights
    _project(0, len(x), x, panels[0], W)
    clear(flat(U.raw)[: heights[1]])
    _normalise(0, heights[1], U)
    for height in range(len(heights) - 1):
        start, stop = heights[height], heights[height + 1]
        if height:
            _project(heights[height - 1], start, h, panels[2], U_f)
            childsum.sum_children(start, stop, trees, h, s)
            _project(start, stop, s, panels[1], U)
        childsum.nodes(start, stop, trees, (W.out, U.out, U_f.out), b, c, h)


@kernel
def childsum_down(
    trees: Schedule,
    panels: tuple[Floats, ...],
    products: tuple[Products, ...],
    b: Floats,
    c: Floats,
    d_states: Floats,
    d_products: tuple[Floats, Floats],
    d_b: Floats,
) -> None:
    """`d_products` are those of W and U_f. They and d_b start at zero."""
    (W, U, U_f), (d_wx, d_uf), heights = products, d_products, trees.heights
    d_c, d_h, d_s, outs = d_states[0], d_states[1], d_states[2], (W.out, U.out, U_f.out)
    for height in range(len(heights) - 2, -1, -1):
        start, stop = heights[height], heights[height + 1]
        childsum.nodes_backward(start, stop, trees, outs, b, c, d_c, d_h, d_wx, d_uf)
        _normalise_backward(start, stop, U, U.out)
        if height:
            matmul(start, stop, flat(U.out), panels[1], d_s, False)
            childsum.sum_children_backward(start, stop, trees, d_s, d_h)
            _normalise_backward(heights[height - 1], start, U_f, d_uf)
            matmul(heights[height - 1], start, flat(d_uf), panels[2], d_h, True)
    _add_up(0, len(d_wx), d_wx, d_b)
    _normalise_backward(0, len(d_wx), W, d_wx)


@kernel
def binary_up(
    trees: Schedule,
    x: Floats,
    panels: tuple[Floats, ...],
    products: tuple[Products, ...],
    b: Floats,
    states: Floats,
    sides: Sides,
) -> None:
    """`panels` are those of W, U_L and U_R, and `states` is [c and h, nodes, padded hidden]."""
    (W, U), c, h, leaves, uz = products, states[0], states[1], len(x), flat(products[1].raw)
    _project(0, leaves, x, panels[0], W)
    binary.leaves(W.out, b, c, h)
    for height in range(1, len(trees.heights) - 1):
        start, stop = trees.heights[height], trees.heights[height + 1]
        for side in range(2):
            old = end = sides.ends[side, height - 1]
            for n in range(start, stop):
                child = trees.children[trees.first[n] + side]
                if sides.row[side, child] == NO_NODE:
                    sides.row[side, child], sides.child[side, end] = end, child
                    copy_row(h[child], sides.x[side, end])
                    end += 1
            sides.ends[side, height] = end
            matmul(old, end, sides.x[side], panels[1 + side], sides.halves[side], False)
        for n in range(start, stop):
            left = sides.halves[0, sides.row[0, trees.children[trees.first[n]]]]
            right = sides.halves[1, sides.row[1, trees.children[trees.first[n] + 1]]]
            for j in range(0, len(left), LANES):
                store(load(left, j) + load(right, j), uz, n - leaves, j)
        _normalise(start - leaves, stop - leaves, U)
        binary.nodes(start, stop, trees, U.out, b, c, h)


@kernel
def binary_down(
    trees: Schedule,
    panels: tuple[Floats, ...],
    products: tuple[Products, ...],
    b: Floats,
    c: Floats,
    d_states: Floats,
    sides: Sides,
    d_b: Floats,
) -> None:
    """d_b starts at zero. The third of `d_states` is room for the gradient of `sides.x`."""
    (W, U), leaves, d_uz = products, len(trees.words), flat(products[1].out)
    d_c, d_h, d_x = d_states[0], d_states[1], d_states[2]
    for side in range(2):
        clear(sides.halves[side, : sides.ends[side, len(trees.heights) - 2]])
    for height in range(len(trees.heights) - 2, 0, -1):
        start, stop = trees.heights[height], trees.heights[height + 1]
        binary.nodes_backward(start, stop, trees, U.out, b, c, d_c, d_h)
        _add_up(start - leaves, stop - leaves, U.out, d_b[binary.INNER :])
        _normalise_backward(start - leaves, stop - leaves, U, U.out)
        for side in range(2):
            for n in range(start, stop):
                row = sides.row[side, trees.children[trees.first[n] + side]]
                add_row(d_uz[n - leaves], sides.halves[side, row])
            old, end = sides.ends[side, height - 1], sides.ends[side, height]
            matmul(old, end, sides.halves[side], panels[1 + side], d_x, False)
            for row in range(old, end):
                add_row(d_x[row], d_h[sides.child[side, row]])
    binary.leaves_backward(W.out, b, d_c, d_h)
    _add_up(0, leaves, W.out, d_b)
    _normalise_backward(0, leaves, W, W.out)
