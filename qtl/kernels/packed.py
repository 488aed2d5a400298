"""Products of bit-packed matrices with vectors, straight from the bits.

A weight is a sum of scales, one for each term whose bits its code has. So a row's product is
Σ scale · (the sum of x over the columns whose codes have the term). Those sums are looked up, a
few columns and LANES rows at a time, in tables of all the sums over those columns.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.data.vocabulary import UNKNOWN
from qtl.kernels.activations import layer_norm
from qtl.kernels.jit import Floats, Ints, inline, kernel
from qtl.kernels.simd import (
    LANES,
    SPAN,
    Vector,
    count_bits,
    element,
    load,
    repeat,
    store,
    sum_of_lookups,
    tallied,
    tally,
    total,
)

Words = NDArray[np.uint32]

TABLES = -(-32 // SPAN)  # lookups for 32 columns
_SUBSETS = (np.arange(LANES) >> np.arange(SPAN)[:, None] & 1).astype(np.float32)
_NO_BITS = np.zeros(LANES, np.uint32)


class WordVectors(NamedTuple):
    """Floats, or else codes that stand for mean + scale · (code − the middle of their range)."""

    values: Floats  # [rows, columns]
    planes: Words  # [rows, bits, columns / 32]
    scales: Floats  # [rows]
    mean: Floats  # [columns]
    projected_mean: Floats  # [gates, padded hidden]: W · mean, where `project_signs` applies


class Matrices(NamedTuple):
    """A stack of gates. Rows are padded to whole vectors, and what a model lacks is empty."""

    planes: Words  # [gates, rows / LANES, bits, columns / 32, LANES]
    terms: NDArray[np.uint8]  # [terms], the first of them 0
    scales: Floats  # [terms, gates, rows]
    values: Floats  # [gates, rows / LANES, columns, LANES], in full precision
    column_scales: Floats  # [gates, columns]: 1 / deviation, under LayerNorm of the weights
    affine: Floats  # [gain and shift, gates, rows], under either LayerNorm
    gates: int
    hidden: int
    columns: int
    eps: float


@inline
def _tabulate(x: Floats, tables: Floats) -> None:
    for word in range(len(tables) // TABLES):
        for table in range(TABLES):
            sums = repeat(0.0)
            for bit in range(SPAN):
                sums += element(x, 32 * word + SPAN * table + bit) * load(_SUBSETS, bit, 0)
            store(sums, tables, word * TABLES + table, 0)


@inline
def _sum_where(m: Matrices, gate: int, block: int, term: int, tables: Floats) -> Vector:
    """For LANES rows, the sum of x over the columns whose codes have all the bits of `term`."""
    lowest = 0
    while not term >> lowest & 1:
        lowest += 1
    sums = repeat(0.0)
    for word in range(m.planes.shape[3]):
        bits, plane = load(m.planes, gate, block, lowest, word, 0), lowest + 1
        while term >> plane:
            if term >> plane & 1:
                bits &= load(m.planes, gate, block, plane, word, 0)
            plane += 1
        sums += sum_of_lookups(bits, tables, word * TABLES, 0)
    return sums


@inline
def _float_rows(m: Matrices, gate: int, block: int, x: Floats) -> Vector:
    s0 = s1 = s2 = s3 = repeat(0.0)
    for k in range(0, m.values.shape[2], 4):
        s0 += element(x, k) * load(m.values, gate, block, k, 0)
        s1 += element(x, k + 1) * load(m.values, gate, block, k + 1, 0)
        s2 += element(x, k + 2) * load(m.values, gate, block, k + 2, 0)
        s3 += element(x, k + 3) * load(m.values, gate, block, k + 3, 0)
    return (s0 + s1) + (s2 + s3)


@inline
def _sum(x: Floats) -> float:
    sums = repeat(0.0)
    for k in range(0, len(x), LANES):
        sums += load(x, k)
    return total(sums)  # type: ignore[no-any-return]


@inline
def _centre_rows(m: Matrices, n: int, gate: int, sum_x: float, out: Floats) -> None:
    """The rest of LayerNorm(W_q) x, given W_q (x / deviation): columns lose their mean."""
    sums = repeat(0.0)
    for j in range(0, out.shape[2], LANES):
        sums += load(out, n, gate, j)
    mean = total(sums) / m.hidden
    for j in range(0, out.shape[2], LANES):
        scaled = (load(out, n, gate, j) - mean) * load(m.affine, 0, gate, j)
        store(scaled + sum_x * load(m.affine, 1, gate, j), out, n, gate, j)


@kernel
def scratch(columns: int) -> tuple[Floats, Floats]:
    """Room for `project`: one input, with zeros after it, and its tables."""
    words = (columns + 31) // 32
    return np.zeros(32 * words + LANES, np.float32), np.empty((TABLES * words, LANES), np.float32)


@kernel
def project(
    start: int, stop: int, m: Matrices, xs: Floats, room: tuple[Floats, Floats], out: Floats
) -> None:
    """out[n] = the matrices, with their LayerNorm, times xs[n]."""
    x, tables = room
    by_column, packed = len(m.column_scales) > 0, len(m.terms) > 0
    for n in range(start, stop):
        for k in range(m.columns):
            x[k] = element(xs, n, k)
        sum_x = sum_scaled = _sum(x)
        for gate in range(out.shape[1]):
            if by_column:
                for k in range(m.columns):
                    x[k] = element(xs, n, k) * element(m.column_scales, gate, k)
                sum_scaled = _sum(x)
            if packed and (by_column or gate == 0):
                _tabulate(x, tables)
            for block in range(out.shape[2] // LANES):
                j = block * LANES
                if packed:
                    rows = sum_scaled * load(m.scales, 0, gate, j)
                    for t in range(1, len(m.terms)):
                        sums = _sum_where(m, gate, block, m.terms[t], tables)
                        rows += sums * load(m.scales, t, gate, j)
                else:
                    rows = _float_rows(m, gate, block, x)
                store(rows, out, n, gate, j)
            if by_column:
                _centre_rows(m, n, gate, sum_x, out)
    if m.affine.size and not by_column:
        layer_norm(start, stop, out, m.hidden, m.eps, m.affine, out)


@inline
def _differing(m: Matrices, gate: int, block: int, plane: int, signs: Words, row: int) -> Vector:
    """For LANES rows, the number of columns where a plane and the signs differ."""
    differing, words = repeat(0.0), signs.shape[2]
    for first in range(0, words, 31):
        counts = load(_NO_BITS, 0)
        for word in range(first, min(first + 31, words)):
            bits = load(m.planes, gate, block, plane, word, 0)
            counts = tally(counts, bits ^ element(signs, row, 0, word))
        differing += tallied(counts)
    return differing


@kernel
def project_signs(m: Matrices, vectors: WordVectors, rows: Ints, out: Floats) -> None:
    """`project` for word vectors of one bit, mean ± scale / 2, and a term for each plane.

    Over the columns where a plane is set, the second part sums to scale / 2 · (its set bits − the
    bits where the two differ).
    """
    signs = vectors.planes
    for n, row in enumerate(rows):
        ones = 0
        for word in range(signs.shape[2]):
            ones += count_bits(element(signs, row, 0, word))
        half, known = vectors.scales[row] / np.float32(2), np.float32(row != UNKNOWN)
        sum_x = half * np.float32(2 * ones - m.columns)
        for gate in range(out.shape[1]):
            for block in range(out.shape[2] // LANES):
                j = block * LANES
                z = known * load(vectors.projected_mean, gate, j) + sum_x * load(
                    m.scales, 0, gate, j
                )
                for plane in range(m.planes.shape[2]):
                    sums = half * (ones - _differing(m, gate, block, plane, signs, row))
                    z += sums * load(m.scales, 1 + plane, gate, j)
                store(z, out, n, gate, j)
    if m.affine.size:
        layer_norm(0, len(rows), out, m.hidden, m.eps, m.affine, out)
