"""The memory of one training step on the CPU, and a stack of gates' part in it."""

import math
from typing import NamedTuple

import numpy as np

from qtl.kernels.jit import Floats
from qtl.kernels.layernorm import column_norm, column_norm_backward
from qtl.kernels.matmul import weight_gradient
from qtl.kernels.panels import PANEL, cut_stack, join, transpose
from qtl.kernels.simd import padded
from qtl.kernels.walks import Products
from qtl.nn.norms import Norm

_ABSENT = np.empty((0, 0, 0), np.float32)


class Arena:
    """Arrays that start on cache lines, cut from large blocks. NumPy asks huge pages for those."""

    _BLOCK = 24 << 20

    def __init__(self) -> None:
        self._block, self._free = np.empty(0, np.uint8), 1

    def empty(self, *shape: int) -> Floats:
        size = (4 * math.prod(shape) + 63) & -64
        if self._free + size > len(self._block):
            self._block = np.empty(max(size + 64, self._BLOCK), np.uint8)
            self._free = -self._block.ctypes.data % 64
        self._free += size
        return np.ndarray(shape, np.float32, self._block, self._free - size)

    def zeros(self, *shape: int) -> Floats:
        array = self.empty(*shape)
        array.view(np.uint8).fill(0)  # a memset
        return array

    def padded(self, array: Floats) -> Floats:
        """A copy, with zeros after its last axis up to whole vectors."""
        copy = self.zeros(*array.shape[:-1], padded(array.shape[-1]))
        copy[..., : array.shape[-1]] = array
        return copy

    def panels(self, rows: int, columns: int) -> Floats:
        return self.empty(-(-columns // PANEL), rows, PANEL)


class _Part(NamedTuple):
    """Some of a stack's columns, laid out for `matmul`."""

    forward: Floats  # multiplies x
    backward: Floats  # multiplies the products' gradient
    unit: Floats  # and the next: what LayerNorm of the weights keeps for its gradient
    scales: Floats


class Stack:
    """Gates' matrices with their LayerNorm. With `levels`, `matrix` holds their codes."""

    def __init__(
        self, arena: Arena, norm: Norm, matrix: Floats, levels: Floats | None, affine: Floats | None
    ) -> None:
        self.arena, self.norm, self.matrix = arena, norm, matrix
        self.levels = _ABSENT if levels is None else levels.reshape((1, 1, *levels.shape)[-3:])
        self.room = arena.zeros(256 + matrix.shape[2])
        self.gates, self.hidden, self.columns = matrix.shape
        self.width = padded(self.hidden)
        self.affine = _ABSENT if affine is None else arena.padded(affine)
        self.d_affine = _ABSENT if affine is None else arena.zeros(*self.affine.shape)

    def lay_out(self, parts: int = 1) -> None:
        """Cut the columns into equal parts, and each part into panels."""
        self.columns //= parts
        self.parts = [self._part(n * self.columns) for n in range(parts)]

    def products(self, rows: int) -> Products:
        raw = self.arena.empty(rows, self.gates, self.width)
        if self.norm.kind != "activations":
            return Products(raw, raw, _ABSENT, _ABSENT, self.hidden, 0.0)
        out = self.arena.empty(*raw.shape)
        return Products(raw, out, self.affine, self.d_affine, self.hidden, float(self.norm.eps))

    def gradient(self, uses: list[tuple[Floats, Floats]]) -> Floats:
        """Of the matrices, given each part's inputs and the gradient of its products."""
        arena, columns = self.arena, self.columns
        if not len(uses[0][0]):
            return arena.zeros(*self.matrix.shape)
        gradient = arena.empty(*self.matrix.shape)
        for n, (part, (x, d)) in enumerate(zip(self.parts, uses, strict=True)):
            room = arena.panels(len(x), columns)
            weight_gradient(x, d.reshape(len(d), -1), n * columns, columns, room, gradient)
            if self.norm.kind == "weights":
                d = part.backward  # which the walk has done with
                cut_stack(gradient, _ABSENT, n * columns, columns, self.room, d)
                column_norm_backward(
                    part.unit, self.hidden, self.affine, part.scales, self.d_affine, d
                )
                join(d, n * columns, columns, gradient)
        return gradient

    def _part(self, first: int) -> _Part:
        arena, rows = self.arena, self.gates * self.width
        backward = unit = scales = arena.panels(rows, self.columns)
        cut_stack(self.matrix, self.levels, first, self.columns, self.room, unit)
        if self.norm.kind == "weights":
            backward, scales = arena.empty(*unit.shape), arena.panels(self.gates, self.columns)
            column_norm(unit, self.hidden, float(self.norm.eps), self.affine, scales, backward)
        forward = arena.panels(padded(self.columns), rows)
        transpose(backward, forward)
        return _Part(forward, backward, unit, scales)
