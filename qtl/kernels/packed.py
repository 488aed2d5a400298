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
    larger,
    largest,
    load,
    magnitude,
    nearest,
    repeat,
    store,
    total,
    wide_zero,
)

_HAS_BIT = -(np.arange(LANES) >> np.arange(2)[:, None] & 1).astype(np.int32)


@inline
def _gather(xs: Floats, n: int, segments: Ints, x: Floats, sums: Floats) -> float:
    """Copy xs[n] into segments, and sum each. Return the largest |x|."""
    top = repeat(1e-30)
    for s in range(len(segments)):
        source, size, at = segments[s, 0], segments[s, 1], 8 * segments[s, 2]
        for k in range(0, size, LANES):
            store(load(xs, n, source + k), x, at + k)
        store(wide_zero(), x, at + size)
        added = repeat(0.0)
        for k in range(at, at + size, LANES):
            added, top = added + load(x, k), larger(top, magnitude(load(x, k)))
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
    """For each row of a block, the sum of x in steps over the set columns of these bytes."""
    d0 = d1 = d2 = d3 = no_counts()
    added = np.float32(BASE * (stop - start))
    if digits == 1:
        for byte in range(start, stop, 2):
            d0 += look_up(bits, byte, 0, tables, 0, 2 * byte, 0)
        return as_floats(d0) - added
    if digits == 2:
        for byte in range(start, stop, 2):
            d0 += look_up(bits, byte, 0, tables, 0, 2 * byte, 0)
            d1 += look_up(bits, byte, 0, tables, 1, 2 * byte, 0)
        return (as_floats(d1) - added) * BASE + as_floats(d0)
    for byte in range(start, stop, 2):
        d0 += look_up(bits, byte, 0, tables, 0, 2 * byte, 0)
        d1 += look_up(bits, byte, 0, tables, 1, 2 * byte, 0)
        d2 += look_up(bits, byte, 0, tables, 2, 2 * byte, 0)
        d3 += look_up(bits, byte, 0, tables, 3, 2 * byte, 0)
    high = (as_floats(d3) - added) * BASE + as_floats(d2)
    return (high * BASE + as_floats(d1)) * BASE + as_floats(d0)


@kernel
def multiply(
    start: int,
    stop: int,
    planes: Bytes,  # [blocks, terms after the first, bytes, BLOCK]
    scales: Floats,  # [blocks, segments, terms, BLOCK]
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
                product += load_block(scales, block, s, 0, 0) * element(sums, s)
                for term in range(planes.shape[1]):
                    in_steps = _sum_where(planes[block, term], first, last, digits, tables)
                    product += in_steps * step * load_block(scales, block, s, 1 + term, 0)
            store(product, out, n, block * BLOCK)
