"""What `Gates` becomes for one step on the CPU: matrices in panels, and their gradient."""

import numpy as np

from qtl.kernels.jit import Floats
from qtl.kernels.layernorm import column_norm, column_norm_backward
from qtl.kernels.matmul import weight_gradient
from qtl.kernels.panels import cut_stack, join, transpose
from qtl.kernels.simd import padded
from qtl.kernels.walks import Products
from qtl.nn.arena import Arena
from qtl.nn.norms import ActivationNorm, Norm, WeightNorm

Use = tuple[Floats, Floats]  # a part's inputs, and the gradient of its products

_ABSENT = np.empty((0, 0, 0), np.float32)


class Stack:
    """Matrices with their LayerNorm, cut into equal parts of their columns.

    With `levels`, `matrix` holds codes.
    """

    def __init__(
        self,
        arena: Arena,
        norm: Norm,
        parts: int,
        matrix: Floats,
        levels: Floats | None,
        affine: Floats | None,
    ) -> None:
        self.arena, self.matrix, self.eps = arena, matrix, float(norm.eps)
        self.norms_weights = isinstance(norm, WeightNorm)
        self.norms_products = isinstance(norm, ActivationNorm)
        self.gates, self.hidden, self.columns = *matrix.shape[:2], matrix.shape[2] // parts
        self.width, self._room = padded(self.hidden), arena.zeros(256 + self.columns)
        self.affine = _ABSENT if affine is None else arena.padded(affine)
        self.d_affine = _ABSENT if affine is None else arena.zeros(*self.affine.shape)

        self.forward: list[Floats] = []  # each part's panels, which multiply its inputs
        self.backward: list[Floats] = []  # those that multiply the gradient of its products
        self._normed: list[tuple[Floats, Floats]] = []  # what `column_norm` leaves of each
        table = _ABSENT if levels is None else levels.reshape((1, 1, *levels.shape)[-3:])
        for part in range(parts):
            self._lay_out(part * self.columns, table)

    def products(self, rows: int) -> Products:
        raw = self.arena.empty(rows, self.gates, self.width)
        if not self.norms_products:
            return Products(raw, raw, _ABSENT, _ABSENT, self.hidden, self.eps)
        out = self.arena.empty(*raw.shape)
        return Products(raw, out, self.affine, self.d_affine, self.hidden, self.eps)

    def gradient(self, uses: list[Use]) -> Floats:
        """That of the quantized matrices. Under LayerNorm of the weights, it adds to `d_affine`."""
        arena, columns = self.arena, self.columns
        if not len(uses[0][0]):
            return arena.zeros(*self.matrix.shape)
        gradient = arena.empty(*self.matrix.shape)
        for part, (x, d) in enumerate(uses):
            first, room = part * columns, arena.panels(len(x), columns)
            weight_gradient(x, d.reshape(len(d), -1), first, columns, room, gradient)
            if self.norms_weights:
                (unit, scales), spare = self._normed[part], self.backward[part]
                cut_stack(gradient, _ABSENT, first, columns, self._room, spare)
                column_norm_backward(unit, self.hidden, self.affine, scales, self.d_affine, spare)
                join(spare, first, columns, gradient)
        return gradient

    def _lay_out(self, first: int, levels: Floats) -> None:
        arena, rows = self.arena, self.gates * self.width
        panels = arena.panels(rows, self.columns)
        cut_stack(self.matrix, levels, first, self.columns, self._room, panels)
        if self.norms_weights:
            unit, scales = panels, arena.panels(self.gates, self.columns)
            panels = arena.empty(*unit.shape)
            column_norm(unit, self.hidden, self.eps, self.affine, scales, panels)
            self._normed.append((unit, scales))
        self.backward.append(panels)
        self.forward.append(arena.panels(padded(self.columns), rows))
        transpose(panels, self.forward[-1])
