"""Matrices cut into panels for `matmul`.

Panels are [columns / PANEL, rows, PANEL], with zeros around the matrix. The gates of a stack lie
below each other, each padded to whole vectors.
"""

from qtl.engine.machine import LANES, PANEL, Floats
from qtl.kernels.jit import inline, kernel
from qtl.kernels.simd import copy_transposed, element, load, load_wide, lookup, nearest, store


@kernel
def cut(start: int, stop: int, matrix: Floats, panels: Floats) -> None:
    """Lay out these rows of a matrix whose rows are whole panels long."""
    for row in range(start, stop):
        for panel in range(len(panels)):
            store(load_wide(matrix, row, panel * PANEL), panels, panel, row - start, 0)


@inline
def _decode(codes: Floats, levels: Floats, table: Floats, out: Floats) -> None:
    """out = levels[codes], or the codes themselves if there are no levels.

    A code out of range gives a wrong weight, but never a stray read.
    """
    for code in range(min(len(levels), 256)):
        table[code] = element(levels, code)
    if len(levels) <= LANES <= len(codes):
        for j in range(0, len(codes), LANES):
            at = min(j, len(codes) - LANES)
            some = load(codes, at)
            store(lookup(load(table, 0), nearest(some)) if len(levels) else some, out, at)
    else:
        for j in range(len(codes)):
            one = element(codes, j)
            out[j] = element(table, int(one) & 255) if len(levels) else one


@kernel
def cut_stack(
    first: int,
    last: int,
    codes: Floats,
    levels: Floats,
    group: int,
    scratch: Floats,
    panels: Floats,
) -> None:
    """Lay out these columns of a stack. Each `group` of a row's columns has its own levels.

    `scratch` is zeros: 256, and a row of the panels.
    """
    table, decoded, stride = scratch[:256], scratch[256:], panels.shape[1] // len(codes)
    for gate in range(len(codes)):
        for row in range(codes.shape[1]):
            for number in range(first // group, (last - 1) // group + 1):
                low, high = max(first, number * group), min(last, (number + 1) * group)
                own = levels[gate, row, number]
                _decode(codes[gate, row, low:high], own, table, decoded[low - first :])
            for panel in range(len(panels)):
                store(load_wide(decoded, panel * PANEL), panels, panel, gate * stride + row, 0)


@kernel
def transpose(start: int, stop: int, panels: Floats, out: Floats) -> None:
    """These columns become the rows of `out`."""
    for j in range(start, stop, LANES):
        for k in range(0, panels.shape[1], LANES):
            copy_transposed(panels, j // PANEL, k, j % PANEL, out, k // PANEL, j, k % PANEL)
