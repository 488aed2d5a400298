"""Activation functions and LayerNorm on vectors."""

import math

import numpy as np

from qtl.kernels.jit import Floats, Ints, inline, kernel
from qtl.kernels.simd import LANES, Vector, larger, load, repeat, smaller, store, total


@inline
def tanh(x: Vector) -> Vector:
    """A minimax rational fit on [−9, 9], within 2e-8 of tanh before rounding."""
    x = smaller(larger(x, -9.0), 9.0)
    s = x * x
    above = 1.0 + s * (0.133803159 + s * (3.49475628e-3 + s * (2.05960462e-5 + s * 1.33379987e-8)))
    below = 1.0 + s * (0.467136333 + s * (2.58737842e-2 + s * (3.28430101e-4 + s * 7.76943556e-7)))
    return x * above / below


@inline
def sigmoid(x: Vector) -> Vector:
    return 0.5 + 0.5 * tanh(0.5 * x)


@inline
def add_to(vector: Vector, array: Floats, *at: int) -> None:
    store(load(array, *at) + vector, array, *at)


@inline
def clear(z: Floats) -> None:
    """Zero [rows, gates, padded hidden]."""
    for n in range(len(z)):
        for gate in range(z.shape[1]):
            for j in range(0, z.shape[2], LANES):
                store(repeat(0.0), z, n, gate, j)


@kernel
def add_rows(rows: Floats, places: Ints, out: Floats) -> None:
    """out[places] += rows, where a place may come more than once."""
    for n in range(len(places)):
        for j in range(0, out.shape[1], LANES):
            add_to(load(rows, n, j), out, places[n], j)


@inline
def moments(z: Floats, n: int, gate: int, hidden: int, eps: float) -> tuple[float, float]:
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
    """Normalise each gate of z[start:stop]. `affine` is [gain and shift, gates, padded hidden]."""
    for n in range(start, stop):
        for gate in range(z.shape[1]):
            mean, scale = moments(z, n, gate, hidden, eps)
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
            mean, scale = moments(z, n, gate, hidden, eps)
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
