"""LayerNorm and its gradient: of each gate's activations, or of each column of its matrix.

`affine` is [gain and shift, gates, padded hidden].
"""

import math

import numpy as np

from qtl.kernels.jit import Floats, inline, kernel
from qtl.kernels.rows import add_to
from qtl.kernels.simd import LANES, element, load, load_wide, repeat, root, store, total, wide_zero


@inline
def _moments(z: Floats, n: int, gate: int, hidden: int, eps: float) -> tuple[float, float]:
    """The mean and 1 / deviation of z[n, gate, :hidden], which zeros follow."""
    width = z.shape[2]
    sums = squares = repeat(0.0)
    for j in range(0, width, LANES):
        sums += load(z, n, gate, j)
    mean = total(sums) / np.float32(hidden)
    for j in range(0, width, LANES):
        centred = load(z, n, gate, j) - mean
        squares += centred * centred
    variance = (total(squares) - (width - hidden) * mean * mean) / hidden
    return mean, 1.0 / math.sqrt(max(variance, 0.0) + eps)


@kernel
def layer_norm(
    start: int, stop: int, z: Floats, hidden: int, eps: float, affine: Floats, out: Floats
) -> None:
    """Normalise each gate of z[start:stop]."""
    for n in range(start, stop):
        for gate in range(z.shape[1]):
            mean, scale = _moments(z, n, gate, hidden, eps)
            for j in range(0, z.shape[2], LANES):
                unit = (load(z, n, gate, j) - mean) * scale
                store(unit * load(affine, 0, gate, j) + load(affine, 1, gate, j), out, n, gate, j)


@kernel
def layer_norm_backward(
    start: int,
    stop: int,
    z: Floats,
    hidden: int,
    eps: float,
    affine: Floats,
    d_affine: Floats,
    d: Floats,
) -> None:
    """Turn `d` from the gradient of `layer_norm`'s result into that of z; add to `d_affine`."""
    for n in range(start, stop):
        for gate in range(z.shape[1]):
            mean, scale = _moments(z, n, gate, hidden, eps)
            sums = products = repeat(0.0)
            for j in range(0, z.shape[2], LANES):
                unit, d_out = (load(z, n, gate, j) - mean) * scale, load(d, n, gate, j)
                add_to(d_out * unit, d_affine, 0, gate, j)
                add_to(d_out, d_affine, 1, gate, j)
                d_unit = d_out * load(affine, 0, gate, j)
                sums += d_unit
                products += d_unit * unit
            d_mean, d_spread = total(sums) / hidden, total(products) / hidden
            for j in range(0, z.shape[2], LANES):
                unit = (load(z, n, gate, j) - mean) * scale
                d_unit = load(d, n, gate, j) * load(affine, 0, gate, j)
                store((d_unit - d_mean - unit * d_spread) * scale, d, n, gate, j)


@kernel
def column_norm(
    w: Floats, hidden: int, eps: float, affine: Floats, scales: Floats, out: Floats
) -> None:
    """Normalise the columns of panels w. What remains in w has no gain or shift.

    `scales` [panels, gates, PANEL] keeps 1 / deviation.
    """
    gates, width = affine.shape[1:]
    for panel in range(len(w)):
        for gate in range(gates):
            top, sums, squares = gate * width, wide_zero(), wide_zero()
            for row in range(top, top + hidden):
                sums += load_wide(w, panel, row, 0)
            mean = sums / hidden
            for row in range(top, top + hidden):
                centred = load_wide(w, panel, row, 0) - mean
                squares += centred * centred
            scale = 1.0 / root(squares / hidden + eps)
            store(scale, scales, panel, gate, 0)
            for row in range(width):
                unit = (load_wide(w, panel, top + row, 0) - mean) * scale
                store(unit, w, panel, top + row, 0)
                gain, shift = element(affine, 0, gate, row), element(affine, 1, gate, row)
                store(unit * gain + shift, out, panel, top + row, 0)


@kernel
def column_norm_backward(
    unit: Floats, hidden: int, affine: Floats, scales: Floats, d_affine: Floats, d: Floats
) -> None:
    """As `layer_norm_backward`, for panels `d`."""
    gates, width = affine.shape[1:]
    for gate in range(gates):
        top = gate * width
        for row in range(hidden):
            d_gain = d_shift = wide_zero()
            for panel in range(len(d)):
                d_out = load_wide(d, panel, top + row, 0)
                d_gain += d_out * load_wide(unit, panel, top + row, 0)
                d_shift += d_out
            d_affine[0, gate, row] += total(d_gain)
            d_affine[1, gate, row] += total(d_shift)
        for panel in range(len(d)):
            sums = products = wide_zero()
            for row in range(hidden):
                d_unit = load_wide(d, panel, top + row, 0) * element(affine, 0, gate, row)
                sums += d_unit
                products += d_unit * load_wide(unit, panel, top + row, 0)
            d_mean, d_spread = sums / hidden, products / hidden
            for row in range(hidden):
                d_unit = load_wide(d, panel, top + row, 0) * element(affine, 0, gate, row)
                centred = d_unit - d_mean - load_wide(unit, panel, top + row, 0) * d_spread
                store(centred * load_wide(scales, panel, gate, 0), d, panel, top + row, 0)
