"""Products of bit-packed matrices with vectors, straight from the bits.

A weight is a sum of scales, one for each term whose bits its code has. So a row's product is
Σ scale · (the sum of x over the columns whose codes have the term). Those sums are looked up,
four columns at a time, in tables of all sixteen sums over those columns.

The tables hold x in whole steps, and their entries are up to four digits of six bits. The sums
of those are exact. Columns come in segments, each with its own scales, padded to two bytes.
"""

import numpy as np

from qtl.engine.machine import BLOCK, LANES, Bytes, Floats, Ints
from qtl.kernels.jit import inline, kernel
from qtl.kernels.nibbles import BASE, as_floats, by_fours, load_block, look_up, no_counts
from qtl.kernels.simd import (
    Vector,
    element,
    first_lanes,
    larger,
    largest,
    load,
    magnitude,
    nearest,
    repeat,
    store,
    total,
)

_HAS_BIT = -(np.arange(LANES) >> np.arange(2)[:, None] & 1).astype(np.int32)


@inline
def _gather(xs: Floats, n: int, segments: Ints, x: Floats, sums: Floats) -> float:
    """Copy xs[n] into segments, and sum each. Return the largest |x|."""
    top = repeat(1e-30)
    for s in range(len(segments)):
        source, size = element(segments, s, 0), element(segments, s, 1)
        at, added = 8 * element(segments, s, 2), repeat(0.0)
        for k in range(0, size, LANES):
            some = first_lanes(load(xs, n, source + k), size - k)
            store(some, x, at + k)
            added, top = added + some, larger(top, magnitude(some))
        sums[s] = total(added)
    return largest(top)  # type: ignore[no-any-return]


@inline
def _tabulate(x: Floats, per_step: np.float32, digits: int, tables: Bytes) -> None:
    """Entry e of a table sums the columns that are set in e, plus half the entries' range.

    A lane makes four entries, so four lanes make a table.
    """
    half, two_digits = 1 << 6 * digits - 1, (BASE - 1) * 0x10001
    for k in range(0, 4 * tables.shape[1], LANES):
        x0, x1, x2, x3 = by_fours(nearest(load(x, k) * per_step))
        e0 = (x2 & load(_HAS_BIT, 0, 0)) + (x3 & load(_HAS_BIT, 1, 0)) + half
        e1, e2, e3 = e0 + x0, e0 + x1, e0 + x0 + x1
        for digit in range(0, digits, 2):  # twelve bits of two entries fit in a lane
            even, odd = e0 & 0xFFF | (e2 & 0xFFF) << 16, e1 & 0xFFF | (e3 & 0xFFF) << 16
            store(even & two_digits | (odd & two_digits) << 8, tables, digit, k // 4, 0)
            store(even >> 6 & two_digits | odd << 2 & two_digits << 8, tables, digit + 1, k // 4, 0)
            e0, e1, e2, e3 = e0 >> 12, e1 >> 12, e2 >> 12, e3 >> 12


@inline
def _sum_where(bits: Bytes, start: int, stop: int, digits: int, tables: Bytes) -> Vector:
    """For each row of a block, the sum of x in steps over the set bits among these bytes."""
    d0 = d1 = d2 = d3 = no_counts()  # from the highest digit down
    for plane in range(len(bits)):
        for byte in range(start, stop, 2):
            d0 += look_up(bits, plane, byte, 0, tables, digits - 1, 2 * byte, 0)
            if digits > 1:
                d1 += look_up(bits, plane, byte, 0, tables, digits - 2, 2 * byte, 0)
                if digits > 2:
                    d2 += look_up(bits, plane, byte, 0, tables, digits - 3, 2 * byte, 0)
                    if digits > 3:
                        d3 += look_up(bits, plane, byte, 0, tables, 0, 2 * byte, 0)
    size = len(bits) * (stop - start)
    added = np.float32(BASE * size)
    if digits == 1:
        return as_floats(d0) - added
    if size <= 8:  # then two digits fit in one count
        sums = as_floats(d0 * BASE + d1) - added * BASE
    else:
        sums = (as_floats(d0) - added) * BASE + as_floats(d1)
    if digits > 2:
        sums = sums * BASE + as_floats(d2)
    return sums * BASE + as_floats(d3) if digits > 3 else sums


@kernel
def multiply(
    start: int,
    stop: int,
    planes: Bytes,  # [blocks, terms after the first, planes that share its scale, bytes, BLOCK]
    scales: Floats,  # [blocks, segments, terms or 1, BLOCK]
    factors: Floats,  # [terms]
    segments: Ints,  # [segments, first column, columns, first byte and last byte]
    steps: int,  # from zero to the largest |x|
    digits: int,  # that the sum of four such numbers needs
    xs: Floats,
    x: Floats,
    sums: Floats,
    tables: Bytes,  # [4, columns / 4, 16]
    out: Floats,
) -> None:
    """out[n] = the matrix times xs[n]. `x`, `sums` and `tables` are scratch."""
    for n in range(start, stop):
        top = _gather(xs, n, segments, x, sums)
        step = np.float32(top / steps)
        _tabulate(x, np.float32(steps / top), digits, tables)
        for block in range(len(planes)):
            product = load_block(scales, block, 0, 0, 0) * 0.0
            for s in range(len(segments)):
                first, last = element(segments, s, 2), element(segments, s, 3)
                whole = element(factors, 0) * element(sums, s)
                product += load_block(scales, block, s, 0, 0) * whole
                for term in range(planes.shape[1]):
                    in_steps = _sum_where(planes[block, term], first, last, digits, tables)
                    scale = load_block(scales, block, s, min(1 + term, scales.shape[2] - 1), 0)
                    product += in_steps * (step * element(factors, 1 + term)) * scale
            store(product, out, n, block * BLOCK)
