"""Word vectors as a model file stores them, and their products with packed matrices."""

from typing import NamedTuple

import numpy as np

from qtl.data.vocabulary import UNKNOWN
from qtl.kernels.jit import Bytes, Floats, Ints, inline
from qtl.kernels.nibbles import BASE, load_tables, spread
from qtl.kernels.packed import Packed, Room, add_terms
from qtl.kernels.rows import add_row
from qtl.kernels.simd import LANES, element, load, store

# For each byte of a plane, with its bits as ±1: the two tables of their sums, and how many are set.
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
_TABLES = ((2 * _BITS - 1).reshape(256, 2, 4) @ _BITS[:16, :4].T).astype(np.uint8)
_ONES = _BITS.sum(1).astype(np.uint8)


class WordVectors(NamedTuple):
    """Floats, or else codes that stand for mean + scale · (code − the middle of their range)."""

    values: Floats  # [rows, columns]
    planes: Bytes  # [rows, bits, bytes of a row]
    scales: Floats  # [rows]
    mean: Floats  # [padded columns]
    projected_mean: Floats  # [gates, padded hidden]: W · mean, where `multiply_codes` applies


@inline
def read_words(vectors: WordVectors, rows: Ints, x: Floats) -> None:
    """x[n] = the vector of word rows[n]."""
    bits = vectors.planes.shape[1]
    for n, row in enumerate(rows):
        for k in range(vectors.values.shape[1]):
            x[n, k] = element(vectors.values, row, k)
        for byte in range(vectors.planes.shape[2]):
            centred = spread(element(vectors.planes, row, 0, byte)) - ((1 << bits) - 1) / 2
            for bit in range(1, bits):
                centred += spread(element(vectors.planes, row, bit, byte)) * (1 << bit)
            store(centred * vectors.scales[row], x, n, 8 * byte)
        if row != UNKNOWN:
            add_row(vectors.mean, x[n])


@inline
def multiply_codes(m: Packed, vectors: WordVectors, rows: Ints, room: Room, outs: Floats) -> None:
    """`multiply` for words of one or two bits, without decoding them.

    In steps of half its scale, such a word differs from the mean by ±1 or ±3: one digit will do.
    """
    bits, size = vectors.planes.shape[1:]
    for n, row in enumerate(rows):
        codes = 0
        for byte in range(size):
            low, high = element(vectors.planes, row, 0, byte), 0
            tables = load_tables(_TABLES, low, 0, 0) + BASE // 2
            if bits == 2:
                high = element(vectors.planes, row, 1, byte)
                tables += load_tables(_TABLES, high, 0, 0) * 2
            store(tables, room.tables, 0, 2 * byte, 0)
            codes += element(_ONES, low) + 2 * element(_ONES, high)
        step, known = vectors.scales[row] / np.float32(2), np.float32(row != UNKNOWN)
        sum_x = step * np.float32(2 * codes - ((1 << bits) - 1) * m.columns)
        for gate in range(outs.shape[1]):
            for j in range(0, m.hidden, LANES):
                mean = known * load(vectors.projected_mean, gate, j)
                store(mean + sum_x * load(m.scales, 0, gate, j), outs, n, gate, j)
            add_terms(m, gate, step, True, room, outs[n, gate])
