"""A whole model in one call: from trees to root states or scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.data.vocabulary import UNKNOWN
from qtl.kernels import binary, childsum
from qtl.kernels.head import Head, relate
from qtl.kernels.jit import Floats, Ints, allocating_kernel, inline
from qtl.kernels.layernorm import layer_norm
from qtl.kernels.matmul import matmul
from qtl.kernels.packed import Packed, Room, multiply, room_for
from qtl.kernels.rows import clear, copy_row, flat
from qtl.kernels.schedule import Forest, Schedule, plan
from qtl.kernels.words import WordVectors, multiply_codes, read_words

Scores = NDArray[np.float64]


class Matrices(NamedTuple):
    """A stack of gates, either packed or in full precision. What a model lacks is empty."""

    packed: Packed
    panels: Floats  # for `matmul`, with any LayerNorm of the weights applied
    affine: Floats  # [gain and shift, gates, padded hidden], under LayerNorm of the activations
    eps: float


class Weights(NamedTuple):
    vectors: WordVectors
    stacks: tuple[Matrices, ...]
    bias: Floats  # [gates, padded hidden]
    head: Head


@inline
def _normalise(start: int, stop: int, m: Matrices, out: Floats) -> None:
    if m.affine.size:
        layer_norm(start, stop, out, m.packed.hidden, m.eps, m.affine, out)


@inline
def _project(start: int, stop: int, m: Matrices, xs: Floats, room: Room, out: Floats) -> None:
    if m.panels.size:
        matmul(start, stop, xs, m.panels, flat(out), False)
    else:
        multiply(start, stop, m.packed, xs, room, out)
    _normalise(start, stop, m, out)


@inline
def _project_words(model: Weights, rows: Ints, x: Floats, room: Room, wx: Floats) -> None:
    vectors, W = model.vectors, model.stacks[0]
    if vectors.projected_mean.size:
        multiply_codes(W.packed, vectors, rows, room, wx)
        _normalise(0, len(rows), W, wx)
    else:
        read_words(vectors, rows, x)
        _project(0, len(rows), W, x, room, wx)


@inline
def _answer(
    head: Head, trees: Schedule, h: Floats, room: Floats, states: Floats, scores: Scores
) -> bool:
    for tree in range(len(states)):
        copy_row(h[trees.roots[tree]], states[tree])
    for pair in range(len(scores)):
        scores[pair] = relate(head, h[trees.roots[2 * pair]], h[trees.roots[2 * pair + 1]], room)
    unknown = False
    for row in trees.words:
        unknown |= row == UNKNOWN
    return unknown


@allocating_kernel
def run_childsum(model: Weights, forest: Forest, states: Floats, scores: Scores) -> bool:
    """Fill in each tree's root state and each two trees' score, where there is room for them.

    Return whether a word was unknown.
    """
    trees = plan(forest, np.arange(len(forest.starts) - 1, dtype=np.int32))
    (W, U, U_f), b = model.stacks, model.bias
    nodes, words, width, inputs = len(trees.word), len(trees.words), b.shape[1], W.packed.columns
    room, chs = room_for(width, max(inputs, width)), np.empty((3, nodes, width), np.float32)
    x, wx = np.empty((words, inputs + 16), np.float32), np.empty((words, 4, width), np.float32)
    us, uf = np.empty((nodes, 3, width), np.float32), np.empty((nodes, 1, width), np.float32)
    c, h, s = chs[0], chs[1], chs[2]

    _project_words(model, trees.words, x, room, wx)
    clear(flat(us)[: trees.heights[1]])
    _normalise(0, trees.heights[1], U, us)
    for height in range(len(trees.heights) - 1):
        start, stop = trees.heights[height], trees.heights[height + 1]
        if height:
            _project(trees.heights[height - 1], start, U_f, h, room, uf)
            childsum.sum_children(start, stop, trees, h, s)
            _project(start, stop, U, s, room, us)
        childsum.nodes(start, stop, trees, (wx, us, uf), b, c, h)
    return _answer(model.head, trees, h, np.empty(len(model.head.bias), np.float32), states, scores)


@allocating_kernel
def run_binary(model: Weights, forest: Forest, states: Floats, scores: Scores) -> bool:
    """As `run_childsum`."""
    trees = plan(forest, np.arange(len(forest.starts) - 1, dtype=np.int32))
    (W, U), b = model.stacks, model.bias
    nodes, leaves, width, inputs = len(trees.word), len(trees.words), b.shape[1], W.packed.columns
    room, ch = room_for(width, max(inputs, 2 * width)), np.empty((2, nodes, width), np.float32)
    x, wx = np.empty((leaves, inputs + 16), np.float32), np.empty((leaves, 2, width), np.float32)
    z = np.empty((nodes - leaves, 2 * width), np.float32)
    uz = np.empty((nodes - leaves, 5, width), np.float32)
    c, h = ch[0], ch[1]

    _project_words(model, trees.words, x, room, wx)
    binary.leaves(wx, b, c, h)
    for height in range(1, len(trees.heights) - 1):
        start, stop = trees.heights[height], trees.heights[height + 1]
        binary.join_children(start, stop, trees, U.packed.hidden, h, z)
        _project(start - leaves, stop - leaves, U, z, room, uz)
        binary.nodes(start, stop, trees, uz, b, c, h)
    return _answer(model.head, trees, h, np.empty(len(model.head.bias), np.float32), states, scores)
