"""Matrices cut into panels for `matmul`.

Panels are [columns / PANEL, rows, PANEL], with zeros around the matrix. The gates of a stack lie
below each other, each padded to whole vectors.
"""

from qtl.kernels.jit import Floats, inline, kernel
from qtl.kernels.simd import (
    LANES,
    copy_transposed,
    element,
    load,
    load_wide,
    lookup,
    nearest,
    store,
    store_or_add,
    wide_zero,
)

PANEL = 2 * LANES  # columns; six rows of them are twelve registers


@inline
def _cut_row(row: Floats, panels: Floats, k: int) -> None:
    whole = len(row) // PANEL
    for panel in range(whole):
        store(load_wide(row, panel * PANEL), panels, panel, k, 0)
    for panel in range(whole, len(panels)):
        store(wide_zero(), panels, panel, k, 0)
    for j in range(whole * PANEL, len(row)):
        panels[whole, k, j % PANEL] = element(row, j)


@inline
def _decode(codes: Floats, table: Floats, levels: int, out: Floats) -> None:
    """out = table[codes]. A code out of range gives a wrong weight, but never a stray read."""
    if levels <= LANES <= len(codes):
        for j in range(0, len(codes), LANES):
            at = min(j, len(codes) - LANES)
            store(lookup(load(table, 0), nearest(load(codes, at))), out, at)
    else:
        for j in range(len(codes)):
            out[j] = element(table, int(element(codes, j)) & 255)


@kernel
def cut(matrix: Floats, columns: int, panels: Floats) -> None:
    """Lay out the first columns of one matrix, with no rows of padding."""
    for k in range(len(matrix)):
        _cut_row(matrix[k, :columns], panels, k)


@kernel
def cut_stack(
    stack: Floats, levels: Floats, first: int, columns: int, room: Floats, panels: Floats
) -> None:
    """Lay out stack[:, :, first : first + columns]: weights, or codes where there are `levels`.

    `levels` may have one gate or one row, for all of them. `room` is 256 zeros and a row.
    """
    table, decoded, stride = room[:256], room[256 : 256 + columns], panels.shape[1] // len(stack)
    for gate in range(len(stack)):
        for row in range(stride):
            if row >= stack.shape[1]:
                weights = decoded[:0]
            elif levels.size:
                own = levels[min(gate, len(levels) - 1), min(row, levels.shape[1] - 1)]
                for code in range(min(len(own), 256)):
                    table[code] = element(own, code)
                _decode(stack[gate, row, first : first + columns], table, len(own), decoded)
                weights = decoded
            else:
                weights = stack[gate, row, first : first + columns]
            _cut_row(weights, panels, gate * stride + row)


@kernel
def join(panels: Floats, first: int, columns: int, stack: Floats) -> None:
    """The reverse of `cut_stack`, for weights."""
    for gate in range(len(stack)):
        matrix, top = stack[gate, :, first : first + columns], gate * panels.shape[1] // len(stack)
        for row in range(len(matrix)):
            for panel in range(len(panels)):
                wide = load_wide(panels, panel, top + row, 0)
                store_or_add(wide, matrix, row, panel * PANEL, False)


@kernel
def transpose(panels: Floats, out: Floats) -> None:
    """The panels of the transposed matrix."""
    for k in range(out.shape[1]):
        store(wide_zero(), out, len(out) - 1, k, 0)
    for j in range(0, out.shape[1], LANES):
        for k in range(0, panels.shape[1], LANES):
            copy_transposed(panels, j // PANEL, k, j % PANEL, out, k // PANEL, j, k % PANEL)
