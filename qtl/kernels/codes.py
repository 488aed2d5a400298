"""From codes to the weights that they stand for."""

import numpy as np

from qtl.kernels.jit import Floats, allocating_kernel
from qtl.kernels.simd import LANES, element, load, lookup, nearest, repeat, store


@allocating_kernel
def decode(codes: Floats, levels: Floats, out: Floats) -> None:
    """out = levels[codes], row by row. `levels` may have one gate or one row, for all of them.

    There are at most 256 levels. A code out of range gives a wrong weight, but never a stray read.
    """
    gates, rows, columns = codes.shape
    table = np.empty(256, np.float32)
    for j in range(0, len(table), LANES):
        store(repeat(0.0), table, j)
    in_vectors = columns if levels.shape[2] <= LANES <= columns else 0
    for gate in range(gates):
        for row in range(rows):
            for code in range(min(levels.shape[2], 256)):
                table[code] = levels[
                    min(gate, len(levels) - 1), min(row, levels.shape[1] - 1), code
                ]
            for j in range(0, in_vectors, LANES):
                at = min(j, columns - LANES)
                found = lookup(load(table, 0), nearest(load(codes, gate, row, at)))
                store(found, out, gate, row, at)
            for j in range(in_vectors, columns):
                code = int(element(codes, gate, row, j)) & 255
                out[gate, row, j] = element(table, code)
