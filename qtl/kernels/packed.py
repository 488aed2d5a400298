"""Products of bit-packed matrices with vectors, straight from the bits.

A weight is a sum of scales, one for each term whose bits its code has. So a row's product is
Σ scale · (the sum of x over the columns whose codes have the term). Those sums are looked up,
four columns at a time, in tables of all sixteen sums over those columns.

The tables hold x in whole steps, to 22 bits, and their entries are four digits of six bits. The
sums of those are exact.
"""

from typing import NamedTuple

import numpy as np

from qtl.kernels.jit import Bytes, Floats, allocating_kernel, inline, kernel
from qtl.kernels.nibbles import BASE, ROWS, as_floats, by_fours, look_up, no_counts
from qtl.kernels.rows import add_to
from qtl.kernels.simd import (
    LANES,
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

_STEPS = BASE**4 // 8 - 2  # up to the largest |x|: four of them, of either sign, fill four digits
_RUN = 512  # bytes of a row whose digits add up within 16 bits
_HAS_BIT = -(np.arange(LANES) >> np.arange(2)[:, None] & 1).astype(np.int32)


class Packed(NamedTuple):
    """A stack of quantized gates. Rows are padded to whole vectors."""

    planes: Bytes  # [bits, gates, blocks of ROWS rows · bytes of a row, ROWS]
    terms: Bytes  # [terms], the first of them 0
    scales: Floats  # [terms, gates, rows]
    column_scales: Floats  # [gates, columns]: 1 / deviation, under LayerNorm of the weights
    affine: Floats  # [gain and shift, gates, rows] of that LayerNorm
    hidden: int
    columns: int


class Room(NamedTuple):
    """What a product works in."""

    x: Floats  # [columns], then zeros
    tables: Bytes  # [digits, columns / 4, 16]
    plane: Bytes  # as one of `Packed.planes`: where the codes have all the bits of a term
    sums: Floats  # [rows]


@inline
def _row_bytes(columns: int) -> int:
    return (columns + 15) // 16 * 2


@allocating_kernel
def room_for(rows: int, columns: int) -> Room:
    size = _row_bytes(columns)
    return Room(
        np.empty(columns + 2 * LANES, np.float32),
        np.empty((4, 2 * size, 16), np.uint8),
        np.empty((-(-rows // ROWS) * size, ROWS), np.uint8),
        np.empty(rows + ROWS, np.float32),
    )


@inline
def _sum(x: Floats, size: int) -> np.float32:
    sums = repeat(0.0)
    for k in range(0, size, LANES):
        sums += load(x, k)
    return np.float32(total(sums))


@inline
def _step(x: Floats, size: int) -> np.float32:
    top = repeat(1e-30)
    for k in range(0, size, LANES):
        top = larger(top, magnitude(load(x, k)))
    return np.float32(largest(top) / _STEPS)


@inline
def _tabulate(x: Floats, step: np.float32, size: int, tables: Bytes) -> None:
    """Entry e of a table sums the columns that are set in e, plus half the entries' range.

    A lane makes four entries, so four lanes make a table.
    """
    per_step, two_digits = np.float32(1) / step, (BASE - 1) * 0x10001
    for k in range(0, 8 * size, LANES):
        x0, x1, x2, x3 = by_fours(nearest(load(x, k) * per_step))
        e0 = (x2 & load(_HAS_BIT, 0, 0)) + (x3 & load(_HAS_BIT, 1, 0)) + BASE**4 // 2
        e1, e2, e3 = e0 + x0, e0 + x1, e0 + x0 + x1
        for digit in range(0, 4, 2):  # twelve bits of two entries fit in a lane
            even, odd = e0 & 0xFFF | (e2 & 0xFFF) << 16, e1 & 0xFFF | (e3 & 0xFFF) << 16
            store(even & two_digits | (odd & two_digits) << 8, tables, digit, k // 4, 0)
            store(even >> 6 & two_digits | odd << 2 & two_digits << 8, tables, digit + 1, k // 4, 0)
            e0, e1, e2, e3 = e0 >> 12, e1 >> 12, e2 >> 12, e3 >> 12


@inline
def _sum_where(plane: Bytes, size: int, start: int, one_digit: bool, room: Room) -> None:
    """For each row, the sum of x in steps over the set columns of one run of bytes."""
    stop, tables = min(start + _RUN, size), room.tables
    added, row = np.float32(BASE * (stop - start)), 0
    for first in range(0, len(plane), size):
        d0 = d1 = d2 = d3 = no_counts()
        if one_digit:
            for byte in range(start, stop, 2):
                d0 += look_up(plane, first + byte, 0, tables, 0, 2 * byte, 0)
            store(as_floats(d0) - added, room.sums, row)
        else:
            for byte in range(start, stop, 2):
                d0 += look_up(plane, first + byte, 0, tables, 0, 2 * byte, 0)
                d1 += look_up(plane, first + byte, 0, tables, 1, 2 * byte, 0)
                d2 += look_up(plane, first + byte, 0, tables, 2, 2 * byte, 0)
                d3 += look_up(plane, first + byte, 0, tables, 3, 2 * byte, 0)
            high = (as_floats(d3) - added) * BASE + as_floats(d2)
            store((high * BASE + as_floats(d1)) * BASE + as_floats(d0), room.sums, row)
        row += ROWS


@inline
def _intersect(m: Packed, gate: int, term: int, highest: int, plane: Bytes) -> None:
    """Set the plane where a gate's codes have all the bits of the term."""
    for byte in range(len(plane)):
        for row in range(0, ROWS, LANES):
            common = load(m.planes, highest, gate, byte, row)
            for bit in range(highest):
                if term >> bit & 1:
                    common = common & load(m.planes, bit, gate, byte, row)
            store(common, plane, byte, row)


@inline
def add_terms(
    m: Packed, gate: int, step: np.float32, one_digit: bool, room: Room, out: Floats
) -> None:
    """Add each term after the first to one gate's product, from the tables."""
    size = _row_bytes(m.columns)
    for t in range(1, len(m.terms)):
        term, highest = m.terms[t], 0
        while term >> highest > 1:
            highest += 1
        plane = m.planes[highest, gate]
        if term != 1 << highest:
            plane = room.plane[: len(plane)]
            _intersect(m, gate, term, highest, plane)
        for byte in range(0, size, _RUN):
            _sum_where(plane, size, byte, one_digit, room)
            for j in range(0, m.hidden, LANES):
                add_to(load(room.sums, j) * step * load(m.scales, t, gate, j), out, j)


@inline
def _centre_rows(m: Packed, gate: int, sum_x: np.float32, out: Floats) -> None:
    """The rest of LayerNorm(W_q) x, given W_q (x / deviation): columns lose their mean."""
    mean = _sum(out, m.hidden) / m.hidden
    for j in range(0, m.hidden, LANES):
        scaled = (load(out, j) - mean) * load(m.affine, 0, gate, j)
        store(scaled + sum_x * load(m.affine, 1, gate, j), out, j)


@kernel
def multiply(start: int, stop: int, m: Packed, xs: Floats, room: Room, outs: Floats) -> None:
    """outs[n] = the matrices, with any LayerNorm of their weights, times xs[n].

    Whole vectors of xs are read.
    """
    x, by_column = room.x, len(m.column_scales) > 0
    step = sum_x = sum_scaled = np.float32(0)
    for n in range(start, stop):
        for gate in range(outs.shape[1]):
            if by_column or gate == 0:
                for k in range(0, m.columns, LANES):
                    store(load(xs, n, k), x, k)
                store(wide_zero(), x, m.columns)
                sum_x = sum_scaled = _sum(x, m.columns)
                if by_column:
                    for k in range(0, m.columns, LANES):
                        store(load(x, k) * load(m.column_scales, gate, k), x, k)
                    sum_scaled = _sum(x, m.columns)
                step = _step(x, m.columns)
                _tabulate(x, step, _row_bytes(m.columns), room.tables)
            out = outs[n, gate]
            for j in range(0, m.hidden, LANES):
                store(sum_scaled * load(m.scales, 0, gate, j), out, j)
            add_terms(m, gate, step, False, room, out)
            if by_column:
                _centre_rows(m, gate, sum_x, out)
