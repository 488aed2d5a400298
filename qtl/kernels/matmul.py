"""Matrix products whose right side is laid out once and used many times.

A walk multiplies by the same matrix at every height, often with a handful of rows. A BLAS
rearranges the matrix in each of those calls; here it is cut into panels once a step.
"""

from qtl.engine.machine import PANEL, Floats
from qtl.kernels.jit import inline, kernel
from qtl.kernels.panels import cut
from qtl.kernels.simd import Vector, element, load_wide, store_or_add, wide_zero

_ROWS, _DEPTH = 96, 4096 // PANEL * 3 // 2  # blocks that stay in the L2 and L1 caches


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
def matmul(start: int, stop: int, a: Floats, panels: Floats, out: Floats, add: int) -> None:
    """out[start:stop] = a[start:stop] @ panels, or += with `add`."""
    depth = min(a.shape[1], panels.shape[1])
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
                        store_or_add(sums[n], out, row + n, panel * PANEL, add + k > 0)


@kernel
def weight_gradient(
    start: int, stop: int, out: Floats, x: Floats, d: Floats, scratch: Floats, add: int
) -> None:
    """out[gate] = dᵀ x over these rows, or += with `add`. `scratch` takes the panels of x."""
    cut(start, stop, x, scratch)
    width = d.shape[1] // len(out)
    for gate in range(len(out)):
        matmul(0, out.shape[1], d[start:stop, gate * width :].T, scratch, out[gate], add)
