"""A whole packed model in one call: from trees to root states, and on to scores."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.data.vocabulary import UNKNOWN
from qtl.kernels import binary, childsum
from qtl.kernels.activations import layer_norm, sigmoid
from qtl.kernels.jit import Floats, Ints, kernel
from qtl.kernels.packed import Matrices, WordVectors, project, project_signs, scratch
from qtl.kernels.schedule import Forest, Schedule, integers, plan
from qtl.kernels.simd import LANES, element, load, magnitude, repeat, store, total


class Head(NamedTuple):
    """Padded with zeros to whole vectors."""

    product: Floats  # [head hidden, hidden]
    distance: Floats  # [head hidden, hidden]
    bias: Floats  # [head hidden]
    out: Floats  # [classes, head hidden]
    out_bias: Floats  # [classes]
    scores: NDArray[np.float64]  # [classes], on the user's scale


@kernel
def _project_words(W: Matrices, vectors: WordVectors, rows: Ints) -> Floats:
    wx = np.empty((len(rows), W.gates, -(-W.hidden // LANES) * LANES), np.float32)
    bits = vectors.planes.shape[1]
    if vectors.projected_mean.size:
        project_signs(W, vectors, rows, wx)
        return wx
    x = np.empty((len(rows), W.columns), np.float32)
    for n, row in enumerate(rows):
        for k in range(W.columns):
            x[n, k] = (1 - (1 << bits)) / 2 if bits else element(vectors.values, row, k)
        for bit in range(bits):
            for k in range(W.columns):
                x[n, k] += (element(vectors.planes, row, bit, k >> 5) >> (k & 31) & 1) << bit
        for k in range(W.columns if bits else 0):
            x[n, k] = x[n, k] * vectors.scales[row] + (vectors.mean[k] if row != UNKNOWN else 0)
    project(0, len(rows), W, x, scratch(W.columns), wx)
    return wx


@kernel
def _schedule_all(forest: Forest) -> Schedule:
    picks = integers(len(forest.starts) - 1, 0)
    for tree in range(len(picks)):
        picks[tree] = tree
    return plan(forest, picks)


@kernel
def childsum_states(
    forest: Forest, vectors: WordVectors, stacks: tuple[Matrices, ...], b: Floats
) -> tuple[Floats, Ints]:
    """Every node's h, and which nodes are the roots."""
    trees, (W, U, U_f) = _schedule_all(forest), stacks
    nodes, width, room = len(trees.word), b.shape[1], scratch(U.columns)
    c, h = np.empty((nodes, width), np.float32), np.empty((nodes, width), np.float32)
    s, wx = np.empty((nodes, width), np.float32), _project_words(W, vectors, trees.words)
    us, uf = np.zeros((nodes, 3, width), np.float32), np.empty((nodes, 1, width), np.float32)
    if U.affine.size and not len(U.column_scales):
        layer_norm(0, trees.heights[1], us, U.hidden, U.eps, U.affine, us)
    for height in range(len(trees.heights) - 1):
        start, stop = trees.heights[height], trees.heights[height + 1]
        if height:
            project(trees.heights[height - 1], start, U_f, h, room, uf)
            childsum.sum_children(start, stop, trees, h, s)
            project(start, stop, U, s, room, us)
        childsum.nodes(start, stop, trees, (wx, us, uf), b, c, h)
    return h, trees.roots


@kernel
def binary_states(
    forest: Forest, vectors: WordVectors, stacks: tuple[Matrices, ...], b: Floats
) -> tuple[Floats, Ints]:
    """Every node's h, and which nodes are the roots."""
    trees, (W, U) = _schedule_all(forest), stacks
    nodes, leaves, width, room = len(trees.word), len(trees.words), b.shape[1], scratch(U.columns)
    c, h = np.empty((nodes, width), np.float32), np.empty((nodes, width), np.float32)
    z = np.empty((nodes - leaves, 2 * width), np.float32)
    uz = np.empty((nodes - leaves, 5, width), np.float32)
    binary.leaves(_project_words(W, vectors, trees.words), b, c, h)
    for height in range(1, len(trees.heights) - 1):
        start, stop = trees.heights[height], trees.heights[height + 1]
        binary.join_children(start, stop, trees, U.hidden, h, z)
        project(start - leaves, stop - leaves, U, z, room, uz)
        binary.nodes(start, stop, trees, uz, b, c, h)
    return h, trees.roots


@kernel
def relate(head: Head, h: Floats, roots: Ints) -> NDArray[np.float64]:
    """The expected score of roots 0 and 1, of roots 2 and 3, and so on."""
    scores, logits = np.empty(len(roots) // 2, np.float64), np.empty(len(head.out), np.float64)
    hidden = np.empty(len(head.bias), np.float32)
    for pair in range(len(scores)):
        for unit in range(len(hidden)):
            sums = repeat(0.0)
            for j in range(0, h.shape[1], LANES):
                left, right = load(h, roots[2 * pair], j), load(h, roots[2 * pair + 1], j)
                distance = magnitude(left - right) * load(head.distance, unit, j)
                sums += left * right * load(head.product, unit, j) + distance
            hidden[unit] = total(sums) + head.bias[unit]
        for j in range(0, len(hidden), LANES):
            store(sigmoid(load(hidden, j)), hidden, j)
        largest = -math.inf
        for r in range(len(logits)):
            logits[r] = head.out_bias[r]
            for unit in range(len(hidden)):
                logits[r] += head.out[r, unit] * hidden[unit]
            largest = max(largest, logits[r])
        mass = weighted = 0.0
        for r in range(len(logits)):
            p = math.exp(logits[r] - largest)
            mass, weighted = mass + p, weighted + p * head.scores[r]
        scores[pair] = weighted / mass
    return scores
