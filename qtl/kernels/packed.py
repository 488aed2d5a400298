"""Products of bit-packed matrices with vectors, straight from the bits.

A weight is a sum of scales, one for each term whose bits its code has. So a row's product is
Σ scale · (the sum of x over the columns whose codes have the term). Those sums are looked up, a
few columns and LANES rows at a time, in tables of all the sums over those columns.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.kernels.activations import add_to, layer_norm
from qtl.kernels.jit import Floats, Ints, inline, kernel
from qtl.kernels.simd import (
    LANES,
    Vector,
    count_bits,
    element,
    load,
    lookup,
    popcount,
    repeat,
    store,
    total,
)

Words = NDArray[np.uint32]

SPAN = LANES.bit_length() - 1  # columns in one lookup
TABLES = -(-32 // SPAN)  # lookups for 32 columns
_SUBSETS = (np.arange(LANES) >> np.arange(SPAN)[:, None] & 1).astype(np.float32)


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
    for table in range(len(tables)):
        column = table // TABLES * 32 + table % TABLES * SPAN
        sums = repeat(0.0)
        for bit in range(SPAN):
            sums += element(x, column + bit) * load(_SUBSETS, bit, 0)
        store(sums, tables, table, 0)


@inline
def _looked_up(bits: Vector, tables: Floats, word: int) -> Vector:
    sums = lookup(load(tables, word * TABLES, 0), bits)
    for table in range(1, TABLES):
        sums += lookup(load(tables, word * TABLES + table, 0), bits >> table * SPAN)
    return sums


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
        sums += _looked_up(bits, tables, word)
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


@kernel
def project_signs(m: Matrices, signs: Words, sizes: Floats, rows: Ints, out: Floats) -> None:
    """`project` for inputs of one bit a column, ±size / 2, and a term for each plane.

    Over the columns where a plane is set, such an input sums to size / 2 · (its set bits − the
    bits where the two differ).
    """
    for n, row in enumerate(rows):
        ones = 0
        for word in range(signs.shape[2]):
            ones += count_bits(element(signs, row, 0, word))
        half = sizes[row] / np.float32(2)
        sum_x = half * np.float32(2 * ones - m.columns)
        for gate in range(out.shape[1]):
            for block in range(out.shape[2] // LANES):
                j = block * LANES
                store(sum_x * load(m.scales, 0, gate, j), out, n, gate, j)
                for plane in range(m.planes.shape[2]):
                    differing = repeat(0.0)
                    for word in range(signs.shape[2]):
                        bits = load(m.planes, gate, block, plane, word, 0)
                        differing += popcount(bits ^ element(signs, row, 0, word))
                    sums = half * (ones - differing)
                    add_to(sums * load(m.scales, 1 + plane, gate, j), out, n, gate, j)
    if m.affine.size:
        layer_norm(0, len(rows), out, m.hidden, m.eps, m.affine, out)
