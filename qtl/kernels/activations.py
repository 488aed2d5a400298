"""Activation functions on vectors."""

from qtl.kernels.jit import inline
from qtl.kernels.simd import Vector, larger, smaller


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
