"""Matrix products whose right side is laid out once and used many times.

A walk multiplies by the same matrix at every height, often with a handful of rows. A BLAS
rearranges the matrix in each of those calls; here it is cut into panels once a step.
"""

from qtl.kernels.jit import Floats, inline, kernel
from qtl.kernels.simd import LANES, Vector, element, load_wide, store, store_or_add, wide_zero

PANEL = 2 * LANES  # columns; six rows of them are twelve registers
_ROWS, _DEPTH = 96, 4096 // PANEL * 3 // 2  # blocks that stay in the L2 and L1 caches


@kernel
def cut(stack: Floats, stride: int, panels: Floats) -> None:
    """Lay out matrices [gates, rows, columns] below each other, one every `stride` rows."""
    gates, rows, columns = stack.shape
    for gate in range(gates):
        for row in range(stride):
            k = gate * stride + row
            for panel in range(len(panels)):
                j = panel * PANEL
                if row < rows and j + PANEL <= columns:
                    store(load_wide(stack, gate, row, j), panels, panel, k, 0)
                else:
                    store(wide_zero(), panels, panel, k, 0)
                    for lane in range(columns - j if row < rows else 0):
                        panels[panel, k, lane] = stack[gate, row, j + lane]


@kernel
def cut_transposed(stack: Floats, stride: int, panels: Floats) -> None:
    """Lay out the transpose of what `cut` does."""
    gates, rows, columns = stack.shape
    for panel in range(len(panels)):
        for lane in range(PANEL):
            gate, row = divmod(panel * PANEL + lane, stride)
            if gate < gates and row < rows:
                for k in range(columns):
                    panels[panel, k, lane] = stack[gate, row, k]
            else:
                for k in range(columns):
                    panels[panel, k, lane] = 0


@inline
def _tile(
    size: int, row: int, last: int, a: Floats, panels: Floats, panel: int, depth: range
) -> tuple[Vector, ...]:
    """`size` rows of the product with one panel. Rows past `last` repeat it."""
    r1, r2, r3 = min(row + 1, last), min(row + 2, last), min(row + 3, last)
    r4, r5 = min(row + 4, last), min(row + 5, last)
    s0 = s1 = s2 = s3 = s4 = s5 = wide_zero()
    for k in depth:
        b = load_wide(panels, panel, k, 0)
        s0, s1 = s0 + element(a, row, k) * b, s1 + element(a, r1, k) * b
        if size > 2:
            s2, s3 = s2 + element(a, r2, k) * b, s3 + element(a, r3, k) * b
        if size > 4:
            s4, s5 = s4 + element(a, r4, k) * b, s5 + element(a, r5, k) * b
    return s0, s1, s2, s3, s4, s5


@kernel
def matmul(start: int, stop: int, a: Floats, panels: Floats, out: Floats, add: bool) -> None:
    """out[start:stop] = a[start:stop] @ panels, or += with `add`."""
    depth = panels.shape[1]
    step = -(-depth // -(-depth // _DEPTH))
    for top in range(start, stop, _ROWS):
        last = min(top + _ROWS, stop) - 1
        for k in range(0, depth, step):
            block = range(k, min(k + step, depth))
            for panel in range(len(panels)):
                for row in range(top, last + 1, 6):
                    if last - row >= 4:
                        sums = _tile(6, row, last, a, panels, panel, block)
                    elif last - row >= 2:
                        sums = _tile(4, row, last, a, panels, panel, block)
                    else:
                        sums = _tile(2, row, last, a, panels, panel, block)
                    for n in range(min(6, last + 1 - row)):
                        store_or_add(sums[n], out, row + n, panel * PANEL, add or k > 0)
