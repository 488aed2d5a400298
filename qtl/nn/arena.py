"""The memory of one training step on the CPU."""

import math

import numpy as np

from qtl.kernels.jit import Floats
from qtl.kernels.panels import PANEL
from qtl.kernels.simd import padded

_BLOCK, _CACHE_LINE = 24 << 20, 64


class Arena:
    """Arrays that start on cache lines, cut from large blocks. NumPy asks huge pages for those."""

    def __init__(self) -> None:
        self._block, self._free = np.empty(0, np.uint8), 1

    def empty(self, *shape: int) -> Floats:
        size = -(-4 * math.prod(shape) // _CACHE_LINE) * _CACHE_LINE
        if self._free + size > len(self._block):
            self._block = np.empty(max(size + _CACHE_LINE, _BLOCK), np.uint8)
            self._free = -self._block.ctypes.data % _CACHE_LINE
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
